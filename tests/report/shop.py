"""A small project whose real runs hold what a reviewer meets: see `build`."""

import json

from judges.jurors import printing
from support import by_model, command

FEATURE = '''Feature: Checkout
  Background:
    Given a shop that is open

  Scenario Outline: Members get ten percent off
    Given a member with <basket> in the basket
    When she checks out
    Then she pays <total>
    Examples:
      | basket | total |
      | 80.00  | 72.00 |
      | 9.00   | 8.10  |

  Scenario: An expired card is explained
    When a customer pays with an expired card
    Then the message says what to do next

  Scenario: The receipt is saved
    Then there is a file that reads:
      """
      | Thank you |
      | Bye |
      """

  Scenario: The tests pass
    Then three tests pass

  Scenario: The drawer opens
    Then the drawer opens

  Scenario: The total is logged
    Then the log has the total

  @skip
  Scenario: Vouchers are taken
    Then a voucher lowers the total

  Scenario: Guests pay the full price
    Then a guest pays 80.00
'''
PRICES = """for n in $(seq 200); do echo "ok $n"; done
[ $(cat rate) = 10 ] || { echo "expected 72.00, charged 79.20"; exit 1; }
"""
LONG_LOG = "printf 'aard%s\\n' vark; seq 30000; printf 'oka%s\\n' pi; seq 100"
CLAUSE = "the message says what to do next"


def _juror(verdict, evidence):
    return {"command": printing(json.dumps([{"clause": CLAUSE, "evidence": evidence, "verdict": verdict}]))}


def build(box):
    """Two passing runs, a commit that breaks things, a narrowed run that passes, and two runs that fail."""
    box.write(".ratchet/features/checkout.feature", FEATURE)
    box.write(box.fixture / "prices.sh", PRICES)
    box.write(".ratchet/evals/golden/usage.txt", "Usage: till [--member]\nPrints a receipt.\n")
    box.manifest(
        _invariant("lint:ruff", "Nothing is left to do.", check={"run": "! grep -n TODO till.py"}),
        _invariant(
            "usage", None, "snapshot", golden=".ratchet/evals/golden/usage.txt", produce={"run": "cat usage"}
        ),
    )
    _write_code(box, broken=False)
    box.commit()
    box.promote()
    box.passed_at = box.commit()
    box.run()
    _write_code(box, broken=True)
    box.broke_at = box.commit()
    box.run("--case", "*guests*", "--no-invariants")
    box.run()
    box.run()
    recorded = (
        "--case",
        "features/checkout#the-drawer-opens",
        "--verdict",
        "pass",
        "--evidence",
        "I opened it.",
    )
    assert box.eval("record", "--run", "latest", *recorded).status == 0
    box.printed = box.eval("report", "latest", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")
    return box


def _invariant(name, description, kind="deterministic", **keys):
    return (
        {"id": name, "kind": kind, "active": True}
        | ({"description": description} if description else {})
        | keys
    )


def _write_code(box, broken):
    box.write(box.fixture / "rate", "1" if broken else "10")
    box.write(box.fixture / "summary", "\x1b[1m3\x1b[0m passed\n" if broken else "3 passed\n")
    box.write(box.fixture / "drawer", "jammed\n" if broken else "open\n")
    box.write(box.fixture / "receipt.txt", "" if broken else "Thank you")
    box.write("till.py", "rate = 1  # TODO\n" if broken else "rate = 10\n")
    box.write(
        "usage",
        "Usage: till [--member]\n" + ("\x1b[2mPrints a receipt.\x1b[0m" if broken else "Prints a receipt."),
    )
    yes = _juror("yes", 'till.py:13 prints "Your card has expired. Try another."')
    no = _juror("no", 'The message ends after "has expired", and suggests nothing.')
    bindings = {
        "members-get-ten-percent-off": command("bash prices.sh"),
        "an-expired-card-is-explained": by_model(
            jury={"panel": {"families": [yes, *[no if broken else yes] * 2]}}
        ),
        "the-receipt-is-saved": command("test -s receipt.txt"),
        "the-tests-pass": command("cat summary", "3 passed"),
        "the-drawer-opens": command("cat drawer; grep -q open drawer"),
        "the-total-is-logged": command(LONG_LOG),
        "vouchers-are-taken": command("false"),
        "guests-pay-the-full-price": command("true"),
    }
    box.spec({f"features/checkout#{slug}": binding for slug, binding in bindings.items()})
