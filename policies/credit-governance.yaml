policy: credit-governance
version: "1"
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

  - id: mitigation-documented
    title: Mitigation, or a reasoned "none", is recorded with its trade-off against utility
    metric: mitigation_documented
    on_breach: Attach the reason and the cost with `fairpolicy model attach --kind mitigation`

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
