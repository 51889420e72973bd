# Each limit of credit-fairness, met exactly and missed by one applicant.
# Run them with `fairpolicy policy test credit-fairness`.
policy: credit-fairness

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

  - name: A gap for good payers of exactly 0.05
    groups:
      A: {good_payers: {approved: 8500, declined: 1500}, bad_payers: {approved: 20, declined: 180}}
      B: {good_payers: {approved: 900, declined: 100}, bad_payers: {approved: 120, declined: 80}}
    expect: {equal-opportunity: pass, equalized-odds: pass}

  - name: A gap for good payers just over 0.05
    groups:
      A: {good_payers: {approved: 8499, declined: 1501}, bad_payers: {approved: 20, declined: 180}}
      B: {good_payers: {approved: 900, declined: 100}, bad_payers: {approved: 120, declined: 80}}
    expect: {equal-opportunity: fail, equalized-odds: pass}

  # In these groups, 80% repay.
  - name: A score that is off by exactly 0.02 for one group
    groups:
      A: &million
        good_payers: {approved: 700000, declined: 100000}
        bad_payers: {approved: 100000, declined: 100000}
        predicted_repayment: 0.80
      B:
        good_payers: {approved: 700000, declined: 100000}
        bad_payers: {approved: 100000, declined: 100000}
        predicted_repayment: 0.78
    expect: {calibration-ece: pass, calibration-bias: pass, calibration-each-group: pass}

  - name: Off by 0.0201, which may be noise
    groups:
      A: *million
      B:
        good_payers: {approved: 700000, declined: 100000}
        bad_payers: {approved: 100000, declined: 100000}
        predicted_repayment: 0.7799
    expect: {calibration-ece: inconclusive, calibration-bias: inconclusive, calibration-each-group: inconclusive}

  - name: Off by 0.023, which is not
    groups:
      A: *million
      B:
        good_payers: {approved: 700000, declined: 100000}
        bad_payers: {approved: 100000, declined: 100000}
        predicted_repayment: 0.777
    expect: {calibration-ece: fail, calibration-bias: fail, calibration-each-group: fail}

  - name: Off by as much for both groups, in opposite directions
    groups:
      A:
        good_payers: {approved: 700000, declined: 100000}
        bad_payers: {approved: 100000, declined: 100000}
        predicted_repayment: 0.86
      B:
        good_payers: {approved: 700000, declined: 100000}
        bad_payers: {approved: 100000, declined: 100000}
        predicted_repayment: 0.74
    expect: {calibration-ece: pass, calibration-bias: fail, calibration-each-group: fail}

  - name: Exactly 100 good and 100 bad payers
    groups:
      A: &hundred {good_payers: {approved: 80, declined: 20}, bad_payers: {approved: 30, declined: 70}}
      B: *hundred
    expect: {support: pass, equal-opportunity: pass, equalized-odds: pass}

  - name: 99 good payers
    groups:
      A: {good_payers: {approved: 79, declined: 20}, bad_payers: {approved: 30, declined: 70}}
      B: *hundred
    expect: {support: inconclusive, equal-opportunity: inconclusive}

  - name: 99 bad payers
    groups:
      A: {good_payers: {approved: 80, declined: 20}, bad_payers: {approved: 30, declined: 69}}
      B: *hundred
    expect: {support: inconclusive, equal-opportunity: pass, equalized-odds: inconclusive}

  - name: A group of exactly 100 applicants
    groups:
      A: {approved: 70, declined: 30}
      B: {approved: 700, declined: 300}
    expect: {four-fifths: pass}

  - name: A group of 99
    groups:
      A: {approved: 70, declined: 29}
      B: {approved: 700, declined: 300}
    expect: {four-fifths: inconclusive}

  - name: A small group of whom nobody is approved
    groups:
      A: {declined: 90}
      B: {approved: 700, declined: 300}
    expect: {four-fifths: fail}

  - name: The group is not known for exactly a quarter
    unknown: 500
    groups: &alike
      A: {approved: 500, declined: 250}
      B: {approved: 500, declined: 250}
    expect: {four-fifths: pass}

  - name: Not known for one more
    unknown: 501
    groups: *alike
    expect: {four-fifths: inconclusive}

  - name: Outcomes are known for exactly 80% of the declined
    groups:
      A: &balanced
        good_payers: {approved: 1000, declined: 400}
        bad_payers: {approved: 200, declined: 400}
        declined: 200
      B: *balanced
    expect: {equal-opportunity: pass}

  - name: For one fewer
    groups:
      A:
        good_payers: {approved: 1000, declined: 400}
        bad_payers: {approved: 200, declined: 399}
        declined: 201
      B: *balanced
    expect: {equal-opportunity: inconclusive}

  - name: Outcomes are known for exactly 90% of the loans
    groups:
      A: &nine-tenths
        good_payers: {approved: 800, declined: 400}
        bad_payers: {approved: 100, declined: 500}
        approved: 100
        declined: 100
      B: *nine-tenths
    expect: {equal-opportunity: pass}

  - name: For one loan fewer
    groups:
      A:
        good_payers: {approved: 800, declined: 400}
        bad_payers: {approved: 99, declined: 500}
        approved: 101
        declined: 100
      B: *nine-tenths
    expect: {equal-opportunity: inconclusive}

  - name: Every declined applicant is recorded as a bad payer
    groups:
      A: &coded {good_payers: {approved: 800}, bad_payers: {approved: 100, declined: 500}}
      B: *coded
    expect: {equal-opportunity: inconclusive}

  - name: Decisions alone
    groups: *alike
    expect: {demographic-parity: pass, equal-opportunity: inconclusive, calibration-ece: inconclusive}
