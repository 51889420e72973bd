policy: credit-governance
version: "2"
title: The release is the version that was registered, and is documented

rules:
  - id: matches-registration
    title: The evidence has the attributes, bands, unknown values, cut-off and code hash that were registered
    metric: matches_registration
    on_breach: Measure the version as it was registered, or register a new version

  - id: held-out-split
    title: The evidence is on the held-out side of the recorded, stratified split that the version was trained on
    metric: held_out_split
    # How far from proportion, beyond chance, a group's good or bad payers may be held out.
    at_most: 0.25
    on_breach: Register the version with its `fairpolicy split`, and measure the held-out rows with `evidence --split`

  - id: no-narrower-test
    title: The version is tested on all that its split and the version before it were
    metric: narrowings_of_test
    at_most: 0
    on_breach: Register a version that is tested as widely, or ask for a waiver
    since: 2

  - id: no-prohibited-inputs
    title: No feature is a prohibited basis, or one of the version's protected attributes
    metric: prohibited_inputs
    at_most: 0
    # Anywhere in a feature's name, as in applicant_race or is_female.
    prohibited: [race, ethnicity, ethnic, hispanic, latino, caucasian, african american, is black, is white, is asian,
      skin colour, skin color, religion, national origin, nationality, sex, gender, male, female, marital, marriage,
      married, public assistance, sexcd, racecd]
    # Likewise, unless the name is of a thing, as in account_age.
    needs_legal_sign_off: [age, birth, birthdate, birthday, dob]
    on_breach: Train the model without it. For age, register who in the legal function approved
    source: 12 CFR 1002.2(z) and 1002.6(b)
    since: 2

  - id: waiver-term
    title: No waiver is granted for more than a year
    metric: waiver_days
    at_most: 366
    on_breach: Revoke the waiver, and ask for a shorter one
    since: 2

  - id: mitigation-documented
    title: Mitigation, or a reasoned "none", is recorded with its trade-off against utility
    metric: mitigation_documented
    on_breach: Attach the reason and the cost with `fairpolicy model attach --kind mitigation`

  - id: alternatives-searched
    title: After a failure or with a waiver of a fairness rule, a search for a fairer model is on record
    metric: alternatives_searched
    warning: true
    since: 2

  - id: model-card
    title: The version has a model card, with no section empty or left as the template
    metric: model_card
    on_breach: Write the card, and attach it with `fairpolicy model attach --kind model-card`
    source: Mitchell et al. (2019)

  - id: datasheet
    title: The version has a datasheet, with no section empty or left as the template
    metric: datasheet
    on_breach: Write the datasheet, and attach it with `fairpolicy model attach --kind datasheet`
    source: Gebru et al. (2021)

  - id: retention
    title: Features, thresholds and mitigation settings are registered, and kept for at least 24 months
    metric: retention_months
    at_least: 24
    on_breach: Declare a longer period with `fairpolicy ledger retention`
    source: 12 CFR 1002.12(b) has application records kept for 25 months
