# What is asked of a model in production. `fairpolicy monitor` judges it; a release does not.
# To change a setting, write a policy that says `extends: credit-production`.
policy: credit-production
version: "2"
title: A breach in production is acted on, and each quarter is published

monitoring:
  tick_minutes: 60
  # A rule's latest value is that of this many hours.
  window_hours: 24
  # For a rule on approval rates, running accounts add up the approvals by which a group falls short of the limit.
  # This is how much evidence fills one. At 6, that is about 55 approvals for a gap of 0.10. It grows with the square.
  standard_errors: 6
  # How far back to look for a small group's applicants, and for groups that have vanished.
  longest_window_days: 28

  # Rules that need outcomes measure the latest days on which this share of the approved have one.
  labelled_share_at_least: 0.50
  outcome_window_days: 90
  longest_outcome_window_days: 730
  # Their breach must be beyond noise. For a group that is too small, that is this many standard errors.
  small_group_standard_errors: 3

  # A breach is over once the rule has held for this long.
  recovery_hours: 6
  # A log with no applications, or a rule that cannot be measured, raises an alert after this long.
  silent_hours: 24
  unmeasured_hours: 72
  # Rows that cannot be read raise an alert. Past this share of them, the other rows are not judged either.
  unreadable_share_at_most: 0.05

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
    on_breach: Publish it with `fairpolicy report dashboard`

  - id: yearly-validation
    title: The live version is validated on newer applications at least once a year
    metric: months_between_validations
    at_most: 12
    on_breach: Measure newer applications with `fairpolicy evidence --date`, and check them
    since: 2

  - id: timely-review
    title: Each review is decided within 30 days
    metric: days_until_review
    at_most: 30
    on_breach: Decide it with `fairpolicy review close`
    since: 2
