Feature: Balances
  What each member of a group is owed, or owes.

  Background:
    Given red paid 90.00 and green paid 30.00, both shared with blue

  Scenario: A payer is owed the others' shares
    When I ask for the balances
    Then red is owed 50.00

  Scenario: Someone who paid nothing owes a full share
    When I ask for the balances
    Then blue owes 40.00

  Scenario: People are listed by name
    When I ask for the balances
    Then the order is blue, green, red

  Scenario: No cent is lost in an uneven split
    Given a ledger where 10.00 is shared by three
    When I ask for the balances
    Then the first sharer owes 3.34
    And the others owe 3.33
