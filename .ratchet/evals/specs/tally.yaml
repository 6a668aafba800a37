x-tally: &tally
  kind: deterministic
  fixture: tally
  setup: python3 -m zipapp src --main tally.cli:main --python '/usr/bin/env python3' --output tally

features/tally/balances#a-payer-is-owed-the-others-shares:
  <<: *tally
  check: {run: ./tally balances ledgers/trip.csv, pass: red +50.00}

features/tally/balances#someone-who-paid-nothing-owes-a-full-share:
  <<: *tally
  check: {run: ./tally balances ledgers/trip.csv, pass: blue -40.00}

features/tally/balances#people-are-listed-by-name:
  <<: *tally
  check: {run: ./tally balances ledgers/trip.csv, pass: 'regex:^blue .*\ngreen .*\nred '}

features/tally/balances#no-cent-is-lost-in-an-uneven-split:
  <<: *tally
  check:
    run: ./tally balances ledgers/odd.csv
    pass: 'regex:-3\.33\n.*-3\.33\n.*-3\.34'

features/tally/settling#debtors-pay-the-creditor:
  <<: *tally
  check:
    run: ./tally settle ledgers/trip.csv
    pass: |
      blue pays red 40.00
      green pays red 10.00

features/tally/settling#an-even-ledger-needs-no-payment:
  <<: *tally
  check: {run: ./tally settle ledgers/even.csv, pass: Nobody owes anything.}

features/tally/settling#a-long-chain-of-debts-is-one-payment:
  <<: *tally
  check:
    run: printf 'red, 5, green\ngreen, 5, blue\nblue, 5, gold\n' > chain.csv && ./tally settle chain.csv
    pass: 'regex:^gold pays red 5\.00\n$'

features/tally/ledgers#a-file-saved-on-windows-reads-the-same:
  <<: *tally
  check:
    run: printf '\357\273\277red, 10.00, green\r\n' > saved.csv && ./tally balances saved.csv
    pass: "green -10.00\nred +10.00"

features/tally/ledgers#a-bad-amount-is-named-with-its-line:
  <<: *tally
  check:
    run: printf 'red, 5, green\nred, ten, green\n' > bad.csv && ! ./tally balances bad.csv 2>&1
    pass: "bad.csv:2: 'ten' is not an amount"

features/tally/ledgers#an-expense-needs-sharers:
  <<: *tally
  check:
    run: echo 'red, 5,' > bad.csv && ! ./tally balances bad.csv 2>&1
    pass: expected payer, amount, sharers

features/tally/ledgers#a-missing-file-is-named:
  <<: *tally
  check: {run: '! ./tally balances nowhere.csv 2>&1', pass: 'nowhere.csv: '}

features/tally/ledgers#an-unknown-command-shows-the-usage:
  <<: *tally
  check: {run: ./tally frobnicate 2>&1; test $? -eq 2, pass: 'usage: tally'}
