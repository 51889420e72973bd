# Settings that a team writes once. An option on the command line wins over its line here.

# What the columns of your scored applications mean. Change each name and value to your own.
columns:
  # The decision. With `declined` too, other values (withdrawn, incomplete) are left out and counted.
  # To decide by the score and --cutoff, remove this line: a recorded decision wins.
  approved: decision=approved
  # declined: decision=declined

  # The outcome. A blank means not known. Without outcomes, only approval rates are judged.
  good_payer: default=0

  # The score, and what it means: repay or default for a probability, points for a scorecard.
  score: pd
  score_means: default

  # The protected attributes. age:25,62 makes three bands, and race+sex crosses two attributes.
  groups:
    - sex
    - race
    - age:25,62

  # Values that mean the group is not known.
  # unknown:
  #   - race=Not Available

# What a release must meet: files of your own, and shipped policies by name.
# `fairpolicy policy adopt` puts them in force. From then on the ledger's count, whatever this says.
policies:
  - policies/bank-fairness.yaml
  - credit-governance
