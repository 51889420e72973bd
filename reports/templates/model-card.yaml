# The prose of a model card. Replace each TODO with plain text: a blank line starts a paragraph,
# and "- " or "1. " an item of a list. Type no figures: the page takes them from the evidence.
#
#   fairpolicy model attach NAME VERSION model-card.yaml --kind model-card
#   fairpolicy report model-card evidence.json -o model-card.html

# Who wrote it, such as [Head of Model Risk].
authors: []

# The method, the team and the date. Added for you: owner, features, thresholds and hashes.
model_details: |
  TODO: Say what kind of model this is, who built it and when.

# Products, markets and users. Whether a person reviews a decline.
intended_use: |
  TODO: Say which decisions the model is for, and which it must not make.

# Stated by applicants, or inferred? Which attributes could not be tested? Added for you: the groups.
factors: |
  TODO: Say why these protected attributes are tested, and how they are known.

# Added for you: each rule of the policy, with its limit and its source.
metrics: |
  TODO: Say why these measures and this cut-off suit the decision.

# The period and products, and how outcomes of the declined are known. Added for you: the counts.
evaluation_data: |
  TODO: Say where the applications that it was measured on come from.

# The period and products. Added for you: the hash, and the recorded split.
training_data: |
  TODO: Say what the model learned from, and who is missing from it.

# Added for you: every result, and the figures by group.
quantitative_analyses: |
  TODO: Say what the results mean, and what explains any gap.

# Features that may stand in for a protected attribute, and appeals. Added for you: the mitigation.
ethical_considerations: |
  TODO: Say who could be harmed, how, and what guards against it.

# Added for you: results that are failed, marginal, inconclusive or waived.
caveats_and_recommendations: |
  TODO: Say what is not known, and what to watch in production.
