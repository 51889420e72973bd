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
