# Each limit of credit-decisions, met exactly and missed by one applicant.
# Run them with `fairpolicy policy test credit-decisions`.
policy: credit-decisions

cases:
  - name: A ratio of exactly 0.80
    groups:
      A: {approved: 600, declined: 400}
      B: {approved: 750, declined: 250}
    expect: {four-fifths: pass}

  - name: A ratio just under 0.80
    groups:
      A: {approved: 599, declined: 401}
      B: {approved: 750, declined: 250}
    expect: {four-fifths: fail}

  - name: An approval gap of exactly 0.10
    groups:
      A: {approved: 700, declined: 300}
      B: {approved: 800, declined: 200}
    expect: {demographic-parity: pass}

  - name: An approval gap just over 0.10
    groups:
      A: {approved: 699, declined: 301}
      B: {approved: 800, declined: 200}
    expect: {demographic-parity: fail}

  # The cut-off declines 5,000 of each group, and approves 5,000.
  - name: A gap in overrides to approve of exactly 0.02
    groups:
      A: {approved: 5000, declined: 5000, overridden_to_approve: 0}
      B: {approved: 5100, declined: 4900, overridden_to_approve: 100}
    expect: {overrides: pass}

  - name: A gap in overrides to approve just over 0.02
    groups:
      A: {approved: 5000, declined: 5000, overridden_to_approve: 0}
      B: {approved: 5101, declined: 4899, overridden_to_approve: 101}
    expect: {overrides: fail}

  - name: A gap in overrides to decline just over 0.02
    groups:
      A: {approved: 4899, declined: 5101, overridden_to_decline: 101}
      B: {approved: 5000, declined: 5000, overridden_to_decline: 0}
    expect: {overrides: fail}
