# Each limit of credit-governance. Its other rules ask for a version's papers, and have none.
policy: credit-governance

cases:
  # Half are held out. Of 20,000, chance may move 212, and the limit 2,500 more.
  - name: A group that is held out as far from proportion as is allowed
    held_out_split:
      A: {training: 12712, held_out: 7288}
      B: {training: 7288, held_out: 12712}
    expect: {held-out-split: pass}

  - name: One applicant further
    held_out_split:
      A: {training: 12713, held_out: 7287}
      B: {training: 7287, held_out: 12713}
    expect: {held-out-split: fail}

  - name: Records are kept for exactly 24 months
    retention_months: 24
    expect: {retention: pass}

  - name: For 23 months
    retention_months: 23
    expect: {retention: fail}

  - name: The age of an account is a feature
    prohibited_inputs: [debt_ratio, age_of_oldest_account]
    expect: {no-prohibited-inputs: pass}

  - name: The applicant's race is
    prohibited_inputs: [debt_ratio, Applicant Race]
    expect: {no-prohibited-inputs: fail}

  - name: The applicant's age is, with no legal sign-off
    prohibited_inputs: [debt_ratio, age]
    expect: {no-prohibited-inputs: fail}

  - name: Tested on all that the version before was
    narrowings_of_test: 0
    expect: {no-narrower-test: pass}

  - name: On one attribute fewer
    narrowings_of_test: 1
    expect: {no-narrower-test: fail}

  - name: A waiver for a leap year
    waiver_days: 366
    expect: {waiver-term: pass}

  - name: For a day longer
    waiver_days: 367
    expect: {waiver-term: fail}
