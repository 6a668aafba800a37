Feature: Basket

  Scenario: Adding up
    Given an empty basket
    When I add tea and coffee
    Then the total is 7.50

  Scenario: Emptying
    Given a basket with tea
    When I empty it
    Then the total is 0.00
