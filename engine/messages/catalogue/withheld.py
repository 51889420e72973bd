"""The words that a page puts in place of figures that rest on few people, and of the names of small groups."""

from fairpolicy.core.formatting import counted as number_of
from fairpolicy.core.formatting import joined, percent, quoted
from fairpolicy.engine.messages.catalogue.wording import MORE_DATA, Wording
from fairpolicy.evidence.metrics.registry import MEASURES

_OTHER_FIGURES = {"auc": "the AUC", "good": "the number of good payers", "bad": "the number of bad payers"}


def _subject(figure: str) -> str:
    return f"The figure for {_OTHER_FIGURES.get(figure) or f'the {MEASURES[figure].label}'}"


def _withheld(figure: str, fewest: int) -> str:
    return f"{_subject(figure)} is withheld: it rests on fewer than {fewest} people."


def _as_cover(figure: str, fewest: int) -> str:
    return f"{_subject(figure)} is withheld: it would give away one that rests on fewer than {fewest} people."


def _small_groups(
    counted: str, least: float, sizes: dict[str, float], below: dict[str, float], unnamed: int, fewest: int
) -> str:
    phrases = [f"{quoted(name)} has fewer than {most:g}" for name, most in below.items()]
    phrases += [f"{quoted(name)} has {int(size):,}" for name, size in sizes.items()]
    if unnamed:
        phrases.insert(0, f"{number_of(unnamed, 'group has', 'groups have')} fewer than {fewest}")
    return f"Too few {counted}: {joined(phrases, more='more groups fall short')}, and {least:g} are needed."


def _one_sided(groups: list[str], fewest: int) -> str:
    where = joined(list(map(quoted, groups))) or f"a group of fewer than {fewest}"
    return f"Outcomes are not known alike for the approved and the declined in {where}, which distorts this figure."


def _missing_outcomes(groups: list[str], unnamed: int, least: float, fewest: int) -> str:
    where = joined([*map(quoted, groups), *[f"{number_of(unnamed, 'group')} of fewer than {fewest}"] * bool(unnamed)])
    return f"Too few loans have an outcome in {where}, and {percent(least)} are needed. Those known may not be typical."


def _not_known(attribute: str, few: bool, fewest: int) -> str:
    return f"{attribute} is not known for {f'fewer than {fewest}' if few else 'some'} applicants, who are not compared."


def _set_aside(policy: str, attribute: str, group: str | None, reason: str, fewest: int) -> str:
    if group is None:
        # The policy's reason may well name the group.
        return f"{policy} sets aside a group of {attribute} with fewer than {fewest} applicants."
    return f"{policy} sets aside {quoted(group)} of {attribute}: {reason}."


FOR_FEW_PEOPLE = {
    "withheld": Wording(_withheld),
    "withheld-as-cover": Wording(_as_cover),
    "among-those-shown": Wording("Among the groups that are shown:"),
    "one-decision-withheld": Wording("The reason is withheld: it rests on fewer than {fewest} people."),
    "calibration-of-one-side-withheld": Wording("Outcomes are not known alike for the approved and the declined."),
    "small-groups-withheld": Wording(_small_groups, advice=MORE_DATA),
    "one-group-withheld": Wording("There is only one group to compare. Give data with at least two groups."),
    "one-sided-outcomes-withheld": Wording(_one_sided),
    "missing-outcomes-withheld": Wording(_missing_outcomes),
    "weak-proxy-withheld": Wording(
        "The probabilities tell some groups from the others too poorly for so few applicants."
    ),
    "unknown-groups-withheld": Wording(
        "The group is not known for too many applicants.", advice="A pass needs that share to be at most {percent:g}%."
    ),
    "not-known-withheld": Wording(_not_known),
    "set-aside-withheld": Wording(_set_aside),
    "other-decisions-withheld": Wording(
        "The evidence names the registered cut-off {registered:.15g}, but some of its recorded decisions differ from"
        " what it gives, or have no score."
    ),
    "not-stratified-withheld": Wording(
        "The split is not stratified: the {outcome} payers of a group are held out in another proportion than the rest."
    ),
}
