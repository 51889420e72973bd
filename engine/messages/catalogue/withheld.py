"""The words that a page puts in place of figures that rest on few people."""

from fairpolicy.engine.messages.catalogue.wording import MORE_DATA, Wording

FOR_FEW_PEOPLE = {
    "pooled": Wording("With small groups pooled:"),
    "withheld": Wording("The figure is withheld: it turns on fewer than {fewest} people."),
    "small-groups-withheld": Wording("Too few {counted} in {names!j}. " + MORE_DATA),
    "one-sided-outcomes-withheld": Wording(
        "Outcomes are not known alike for the approved and the declined in {names!j}."
    ),
    "not-known-withheld": Wording("{attribute} is not known for fewer than {fewest} applicants, who are not compared."),
    "set-aside-withheld": Wording(
        "{policy} sets aside {group!q} of {attribute} (fewer than {fewest} applicants): {reason}."
    ),
}
