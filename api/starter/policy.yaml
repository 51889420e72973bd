# Your policy: every rule of the shipped one, with the changes below.
#
#   fairpolicy policy explain                              what it asks, in plain sentences
#   fairpolicy policy lint                                 mistakes, and rules that can never fail
#   fairpolicy policy test                                 the cases in policies/tests
#   fairpolicy policy impact policies/bank-fairness.yaml   past verdicts that it would change
policy: bank-fairness
version: "1"
title: Our limits on how differently groups may be treated
extends: credit-fairness

# Evidence that lacks one of these cannot pass.
# require_attributes: [sex, race, age]

rules:
  # To change a rule, give its id and what changes. Any loosening shows in every verdict.
  - id: four-fifths
    at_least: 0.80

  # To add a rule, give a new id and a metric.
  # - id: bad-payers-alike
  #   title: Bad payers of every group are approved about equally often
  #   metric: false_positive_rate_difference
  #   at_most: 0.10
  #   warning: true
  #   source: Minutes of the credit risk committee
