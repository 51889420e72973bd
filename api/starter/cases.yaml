# Tests of your policy: a few counts for each group, and the outcome that you expect of each rule.
# Write a case on each side of every limit that you set, and run `fairpolicy policy test`.
policy: ../bank-fairness.yaml

cases:
  - name: Approved exactly four-fifths as often
    groups:
      women: {approved: 400, declined: 600}
      men: {approved: 500, declined: 500}
    expect:
      four-fifths: pass

  - name: One approval short of that
    groups:
      women: {approved: 399, declined: 601}
      men: {approved: 500, declined: 500}
    expect:
      four-fifths: fail

  - name: Good payers are approved six points less often
    groups:
      women:
        good_payers: {approved: 840, declined: 160}
        bad_payers: {approved: 60, declined: 140}
      men:
        good_payers: {approved: 900, declined: 100}
        bad_payers: {approved: 60, declined: 140}
    expect:
      equal-opportunity: fail
