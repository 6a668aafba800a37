Feature: Settling up

  Scenario: Debtors pay the creditor
    Given blue owes 40.00 and green owes 10.00
    When I settle
    Then both pay red, the larger debt first

  Scenario: An even ledger needs no payment
    Given two people who paid the same
    When I settle
    Then it says that nobody owes anything

  @holdout
  Scenario: A long chain of debts is one payment
    Given red paid for green, green for blue, and blue for gold
    When I settle
    Then gold pays red, and that is all
