# For a file of decisions that has no repayment outcomes, such as the HMDA register.
# It has the rules of credit-fairness that need none, and so says nothing of good payers or of the score's accuracy.
# To change a limit, write a policy that says `extends: credit-decisions`.
policy: credit-decisions
version: "1"
title: Protected groups are approved alike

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

  - id: overrides
    title: The cut-off is overridden about equally often for every group
    metric: override_rate_difference
    at_most: 0.02
    skip_if_absent: true
    on_breach: Review who overrode these decisions, and why
    since: 2
