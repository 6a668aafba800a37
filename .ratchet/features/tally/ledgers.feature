Feature: Reading a ledger

  Scenario: A file saved on Windows reads the same
    Given a ledger with a byte order mark and CRLF line ends
    When I ask for the balances
    Then they are those of the plain file

  Scenario: A bad amount is named with its line
    Given a ledger whose second line has the amount "ten"
    When I ask for the balances
    Then it fails, and names line 2

  Scenario: An expense needs sharers
    Given an expense that nobody shares
    When I ask for the balances
    Then it fails, and says what a line holds

  Scenario: A missing file is named
    When I ask for the balances of a file that doesn't exist
    Then it fails, and names the file

  Scenario: An unknown command shows the usage
    When I run "tally frobnicate"
    Then it exits with status 2
    And it prints the usage
