# One version of a model. Fill in every key, then run `fairpolicy model register model/registration.yaml`.
# None of it can change once it is registered.
name:
version:

# Who answers for the model, such as Head of Credit Risk.
owner:

# Every input of the model, such as [debt_ratio, history].
features: []

thresholds:
  # As `fairpolicy evidence --cutoff` takes it.
  cutoff:
  score_means: default

# As in fairpolicy.yaml.
protected_attributes:
  - sex
  - race
  - age:25,62

# Or name the file that `fairpolicy remediate -o` wrote:  mitigation: mitigation.yaml
mitigation:
  method: none
  # Why this method, or why none.
  reason:

# Needed only where age is a feature, or groups have cut-offs of their own.
# legal_sign_off:
#   name:
#   reference:

# The manifest that `fairpolicy split` wrote, relative to this file.
# split: ../split/manifest.json

# Attached with the version, once they are written.
# model_card: model-card.yaml
# datasheet: datasheet.yaml

hashes:
  # The trained model's file or folder, relative to this file. Or what sha256sum prints for it.
  artefact:
  # The commit of its code, or its folder.
  code:
  # The data that it was trained on, likewise. With a split, leave this line out.
  training_data:
