# The prose of a datasheet. Replace each TODO with plain text: a blank line starts a paragraph,
# and "- " or "1. " an item of a list. Type no figures: the page takes them from the evidence.
#
#   fairpolicy model attach NAME VERSION datasheet.yaml --kind datasheet
#   fairpolicy report datasheet evidence.json -o datasheet.html

# Who wrote it, such as [Head of Model Risk].
authors: []

# The task that it serves, and who paid for it.
motivation: |
  TODO: Say why the data set was made, by whom and for whom.

# All applications or a sample? What is confidential? Added for you: the counts, by group.
composition: |
  TODO: Say what a row stands for, and who is missing.

# The systems, the period, and how the protected attributes were obtained.
collection_process: |
  TODO: Say how and when the data was gathered, and what applicants were told.

# Such as 90 days past due within 18 months. Added for you: the columns, and the rows left out.
preprocessing_and_labelling: |
  TODO: Say how the data was cleaned, and what makes a bad payer.

# Anything in how it was gathered that would make a use unfair.
uses: |
  TODO: Say what the data may be used for, and what it may not.

# Inside the bank and outside it: vendors, auditors, supervisors.
distribution: |
  TODO: Say who may have the data, and on what terms.

# Added for you: the hashes, and each revision of this file.
maintenance: |
  TODO: Say who keeps the data, how it is corrected and when it is deleted.
