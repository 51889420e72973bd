"""What a weight stands for, where some applicants have no outcome.

In a sample, each row stands for applicants who are not in the data, so its weight counts in every figure.
In reject inference, a row with an outcome stands for rows without one that are in the data themselves. Its weight
counts only in figures that need an outcome: in an approval rate, it would count those applicants twice.
"""

from collections.abc import Collection
from math import sqrt
from typing import Literal

from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Sums, Tally
from fairpolicy.evidence.tally.quantities import settle_quantities
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Decision

_NOBODY = Sums(0, 0, 0)
_LEAST_MEAN_WEIGHT = 0.001


def settle_weights(tallies: Collection[Tally], columns: Columns, file: str) -> Literal["sample", "outcomes"]:
    """Finds what the weights mean, unless that is stated, and marks the tallies accordingly."""
    whole = GroupTally()
    for tally in tallies:
        for slot, sums in tally.overall.items():
            whole.add(slot._replace(outcome="unknown" if slot.outcome == "unknown" else "good", bin=None), sums)
    known, unknown = (
        {slot.decision: sums for slot, sums in whole.items() if slot.outcome == outcome}
        for outcome in ("good", "unknown")
    )
    place = f"column {quoted(columns.weight)}"
    everyone = _together(whole.values())
    if everyone.weight < _LEAST_MEAN_WEIGHT * everyone.rows and everyone.weight:
        cause = f"the weights average under {_LEAST_MEAN_WEIGHT}, and would lose precision. Multiply them all alike"
        raise DataError(cause, file, place)
    meaning = columns.weight_means or _apparent_meaning(known, unknown)
    if meaning is None:
        cause = (
            "applicants without an outcome have no weight of their own, yet the weights of the others do not add up "
            "to all rows. Give {@weight_means:outcomes} if they are for reject inference, and the approval rate "
            "counts each row once, or {@weight_means:sample} if they count in the approval rate too"
        )
        raise SettingError(cause, file, place)
    inferred = {decision for decision, sums in known.items() if sums.weight}
    for group in (group for tally in tallies for group in tally.every_group()):
        settle_quantities(group, weighted=meaning == "sample")
        if meaning == "outcomes":
            _weigh_outcomes_only(group, inferred)
    return meaning


def _together(sums: Collection[Sums]) -> Sums:
    return Sums(*map(sum, zip(_NOBODY, *sums, strict=True)))


def _apparent_meaning(
    known: dict[Decision, Sums], unknown: dict[Decision, Sums]
) -> Literal["sample", "outcomes"] | None:
    """None where it is not clear. Both mappings are by decision."""
    with_outcome, without = _together(known.values()), _together(unknown.values())
    if not with_outcome.rows or not without.rows:
        return "sample"
    if not all(each.weight == each.squared_weight and each.weight in (0, each.rows) for each in unknown.values()):
        return "sample"
    if without.weight == without.rows and with_outcome.weight <= with_outcome.rows:
        return "sample"
    weighted_up = [decision for decision, sums in known.items() if sums.weight != sums.rows]
    within_decisions = all(_stand_for(known[each], unknown.get(each, _NOBODY)) for each in weighted_up)
    return "outcomes" if weighted_up and (within_decisions or _stand_for(with_outcome, without)) else None


def _stand_for(known: Sums, unknown: Sums) -> bool:
    """Whether the weights add up to all the rows, within three standard errors of a random draw's total."""
    rows = (known.rows + unknown.rows) / UNIT
    noise = sqrt(max(0, known.squared_weight - known.weight) / UNIT)
    return abs(known.weight / UNIT - rows) <= 0.02 * rows + min(3 * noise, unknown.rows / UNIT / 2)


def _weigh_outcomes_only(group: GroupTally, inferred: set[Decision]) -> None:
    group.weighs_outcomes_only = True
    for slot, sums in group.items():
        if slot.outcome == "unknown":
            weight = 0 if slot.decision in inferred else sums.rows
            group[slot] = Sums(sums.rows, weight, weight)
