# Limits on how differently a credit model may treat protected groups.
# To change one, write a policy that says `extends: credit-fairness`.
policy: credit-fairness
version: "2"
title: Protected groups are treated alike

evidence:
  # Applicants for an approval rate, good payers for their approval rate, and so on.
  group_size_at_least: 100
  # Past this share with no known group, an attribute can fail but cannot pass.
  unknown_share_at_most: 0.25
  # Outcomes must be known about as often for the declined as for the approved.
  outcome_balance_at_least: 0.80
  # Of each group's booked, matured loans. Those that lack one are seldom like the rest.
  outcome_share_at_least: 0.90
  # No group is too small to be compared.
  set_aside_below: 0

rules:
  - id: four-fifths
    title: Each group is approved at least four-fifths as often as the most approved group
    metric: disparate_impact_ratio
    at_least: 0.80
    on_breach: Investigate the cause, and look for a less discriminatory alternative
    source: 29 CFR 1607.4(D), a rule for employment that lenders follow by convention

  - id: demographic-parity
    title: Groups are approved about equally often
    metric: demographic_parity_difference
    at_most: 0.10
    on_breach: Investigate the cause, and look for a less discriminatory alternative

  - id: equal-opportunity
    title: Good payers of every group are approved about equally often
    metric: equal_opportunity_difference
    at_most: 0.05
    on_breach: Find out why these good payers are declined, then change the cut-off or retrain
    source: Hardt, Price and Srebro (2016)

  - id: equalized-odds
    title: The gaps in approving good payers and bad payers are both reported
    metric: equalized_odds_difference
    source: Hardt, Price and Srebro (2016)

  - id: calibration-ece
    title: The score's probabilities are about equally accurate for every group
    metric: expected_calibration_error_difference
    at_most: 0.02
    # In a small group, calibration error is mostly noise.
    marginal_breach: inconclusive
    on_breach: Recalibrate or retrain the model

  - id: calibration-bias
    title: The score does not overstate the risk of one group more than another's
    metric: calibration_bias_difference
    at_most: 0.02
    marginal_breach: inconclusive
    on_breach: Recalibrate or retrain the model

  - id: calibration-each-group
    title: The score's probabilities are accurate for every group
    metric: group_expected_calibration_error
    at_most: 0.02
    marginal_breach: inconclusive
    on_breach: Recalibrate or retrain the model
    since: 2

  - id: support
    title: Every group has enough good and bad payers to be judged
    metric: good_and_bad_payers
    at_least: 100

  - id: overrides
    title: The cut-off is overridden about equally often for every group
    metric: override_rate_difference
    at_most: 0.02
    skip_if_absent: true
    on_breach: Review who overrode these decisions, and why
    since: 2
