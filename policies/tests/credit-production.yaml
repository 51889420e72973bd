# Each limit of credit-production, met exactly and just missed.
policy: credit-production

cases:
  - name: In breach for exactly 24 hours
    hours_in_breach: 24
    expect: {sustained-breach: pass}

  - name: For a little longer
    hours_in_breach: 24.01
    expect: {sustained-breach: fail}

  - name: No dashboard exactly 30 days after the quarter
    days_until_dashboard: 30
    expect: {quarterly-dashboard: pass}

  - name: A little later
    days_until_dashboard: 30.01
    expect: {quarterly-dashboard: fail}

  - name: Validated exactly 12 months ago
    months_between_validations: 12
    expect: {yearly-validation: pass}

  - name: 13 months ago
    months_between_validations: 13
    expect: {yearly-validation: fail}

  - name: A review that has been open for exactly 30 days
    days_until_review: 30
    expect: {timely-review: pass}

  - name: For a little longer than that
    days_until_review: 30.01
    expect: {timely-review: fail}
