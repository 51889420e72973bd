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
