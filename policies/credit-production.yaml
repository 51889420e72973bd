# What is asked of a model in production. `fairpolicy monitor` judges it; a release does not.
# To change a setting, write a policy that says `extends: credit-production`.
policy: credit-production
version: "1"
title: A breach in production is acted on, and each quarter is published

monitoring:
  tick_minutes: 60
  # Each tick measures the applications of this many hours.
  window_hours: 24
  # A small group's window stretches back until the rule's limit is this many standard errors wide,
  standard_errors: 6
  # but no further than this.
  longest_window_days: 28
  # A group that is still too small is unwatched, unless it is beyond the limit by this many standard errors.
  small_group_standard_errors: 3

  # Rules that need outcomes measure the latest days on which this share of the approved have one.
  labelled_share_at_least: 0.50
  outcome_window_days: 90
  longest_outcome_window_days: 730

  # A breach is over once the rule has held for this long.
  recovery_hours: 6
  # A log with no applications, or a rule that cannot be measured, raises an alert after this long.
  silent_hours: 24
  unmeasured_hours: 72

  # What follows an alert: review or rollback.
  action: review

rules:
  - id: sustained-breach
    title: No fairness rule stays in breach for longer than the hours allowed
    metric: hours_in_breach
    at_most: 24
    on_breach: Review the model, or roll it back

  - id: quarterly-dashboard
    title: Each quarter that a model spent in production has a published dashboard
    metric: days_until_dashboard
    at_most: 30
    on_breach: Publish the dashboard
