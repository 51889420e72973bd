"""Scores and decisions in memory, measured by the same query and the same formulas as a file."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairpolicy.analysis.comparison import without_cost
from fairpolicy.analysis.rows import NOT_KNOWN, Categories, Flags, Floats, Rows
from fairpolicy.engine.rules.sufficiency import missing_outcomes
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.tally.model import Tally
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.schemas.columns import Columns, ScoreMeans
from fairpolicy.schemas.evidence import Evidence, Settings
from fairpolicy.schemas.policy import EvidenceNeeds

# Keeps our columns apart from those of group probabilities, which keep their names.
_OWN = "fairpolicy_"


class Score(NamedTuple):
    name: str
    values: Floats
    means: ScoreMeans
    odds: str | None = None

    @property
    def sign(self) -> int:
        return 1 if self.means in ("repay", "points") else -1

    @property
    def merit(self) -> Floats:
        """Higher is better."""
        return self.sign * self.values

    @property
    def repay(self) -> Floats | None:
        """The probability of repaying, where the score is a probability."""
        return self.values if self.means == "repay" else 1 - self.values if self.means == "default" else None


@dataclass(frozen=True, eq=False)
class Entrant:
    """One way of deciding."""

    score: Score | None
    cutoff: float | None
    approved: Flags
    evidence: Evidence


def cutoff_for(score: Score, approval_rate: float, headcount: Floats) -> float:
    """The roundest cut-off among those that come closest to this rate."""
    merits, places = np.unique(score.merit, return_inverse=True)
    approved = np.bincount(places, headcount)[::-1].cumsum()[::-1] / headcount.sum()
    last = int(np.abs(approved - approval_rate).argmin())
    highest, declined = float(merits[last]), float(merits[last - 1] if last else merits[last])
    rounded = (float(f"{each:.{digits}g}") for digits in range(3, 16) for each in (highest, (highest + declined) / 2))
    return score.sign * next((each for each in rounded if declined < each <= highest), highest) + 0.0


class Applicants:
    def __init__(self, rows: Rows, columns: Columns, tally: Tally, needs: EvidenceNeeds, one_sided: bool) -> None:
        """`tally` is that of the source from which the rows were read, by `columns`.

        `one_sided` is whether true outcomes are known mostly for one of the present decisions.
        """
        self.rows, self.columns, self._one_sided = rows, columns, one_sided
        self.weights: Floats = np.ones(len(rows)) if rows.weight is None else rows.weight
        self.headcount: Floats = np.ones(len(rows)) if rows.weighs_outcomes_only else self.weights
        """What each row counts for in an approval rate."""
        self._frame, self._counted = _as_codes(rows, columns, _excuses_missing_outcomes(columns, tally, needs))

    def members(self, attribute: str | None, group: str, segment: str | None = None) -> Floats:
        """Each row's share in a group: 0 or 1, or a probability. With no attribute, all are in it."""
        if attribute is None:
            share: Floats = np.ones(len(self.rows))
        elif attribute in self.rows.probabilities:
            share = self.rows.probabilities[attribute][group]
        else:
            share = self.rows.groups[attribute].holds(group).astype(float)
        return share * self.rows.segment.holds(segment) if segment and self.rows.segment else share

    def share_of(self, approved: Flags) -> float:
        return float(np.average(approved, weights=self.headcount))

    def cutoff_for(self, score: Score, approval_rate: float) -> float:
        return cutoff_for(score, approval_rate, self.headcount)

    def at_cutoff(self, score: Score, cutoff: float) -> Entrant:
        return self.deciding(score.merit >= score.sign * cutoff, score, cutoff)

    def deciding(self, approved: Flags, score: Score | None, cutoff: float | None) -> Entrant:
        """Without a cut-off, the decisions are those that were recorded."""
        frame = self._frame.assign(**{f"{_OWN}approved": approved.astype(np.int8)})
        counted, named = self._counted, self.columns.but(score=None, score_means=None, odds=None, cutoff=cutoff)
        if cutoff is not None:
            named = named.but(approved=None, declined=None)
        if score:
            frame[f"{_OWN}score"] = score.values
            counted = counted.but(score=f"{_OWN}score", score_means=score.means, odds=score.odds)
            named = named.but(score=score.name, score_means=score.means, odds=score.odds)
        [tally] = count_in_parts(open_source(frame, counted.names_read), counted, may_lack_a_side=True).values()
        evidence = measure_tally(self._named(tally), Settings(columns=named))
        if self._one_sided and (approved & ~self.rows.approved).any():
            evidence = without_cost(evidence)
        return Entrant(score, cutoff, approved, evidence)

    def _named(self, tally: Tally) -> Tally:
        """With the names of attributes, groups and segments in place of their codes."""
        attributes = {
            name: {code and found.names[int(code)]: it for code, it in tally.attributes[f"{_OWN}group{at}"].items()}
            for at, (name, found) in enumerate(self.rows.groups.items())
        }
        attributes |= {name: tally.attributes[name] for name in self.rows.probabilities}
        names = self.rows.segment.names if self.rows.segment else []
        segments = {names[int(code)]: self._named(part) for code, part in tally.segments.items()}
        return replace(tally, attributes=attributes, segments=segments)


def _excuses_missing_outcomes(columns: Columns, tally: Tally, needs: EvidenceNeeds) -> bool:
    """The rows do not say which loans are too young or were not booked. The tally says whether those explain it."""
    if not (columns.booked or columns.opened):
        return columns.outcomes_sampled
    counts = {str(at): GroupCounts.of(each.cells()) for at, each in enumerate(tally.every_group())}
    return missing_outcomes(counts, needs) is None


def _as_codes(rows: Rows, columns: Columns, excused: bool) -> tuple[pd.DataFrame, Columns]:
    """Labels were reconciled when the rows were read, so only their codes are counted."""
    labels = {f"{_OWN}group{at}": each for at, each in enumerate(rows.groups.values())}
    groups = list(labels)
    if rows.segment:
        labels[f"{_OWN}segment"] = rows.segment
    numbers = {name: values for name in ("weight", "price", "amount") if (values := getattr(rows, name)) is not None}
    arrays: dict[str, Any] = {name: pd.arrays.IntegerArray(it.codes, it.codes < 0) for name, it in labels.items()}
    arrays[f"{_OWN}good"] = pd.arrays.IntegerArray(rows.outcome, rows.outcome == NOT_KNOWN)
    arrays |= {_OWN + name: values for name, values in numbers.items()}
    arrays |= {group: values for each in rows.probabilities.values() for group, values in each.items()}
    settings = {
        "approved": f"{_OWN}approved=1",
        "declined": f"{_OWN}approved=0",
        "good_payer": f"{_OWN}good=1",
        "bad_payer": f"{_OWN}good=0",
        "groups": groups,
        "group_probabilities": columns.group_probabilities,
        "confirm_value": [f"{name}={','.join(map(str, range(len(it.names) + 1)))}" for name, it in labels.items()],
        "by": f"{_OWN}segment" if rows.segment else None,
        "outcomes_sampled": excused,
        "weight_means": None if rows.weight is None else "outcomes" if rows.weighs_outcomes_only else "sample",
    }
    return pd.DataFrame(arrays), Columns.model_validate(settings | {name: _OWN + name for name in numbers})


def only(rows: Rows, kept: Flags) -> Rows:
    def cut(value: Any) -> Any:
        if isinstance(value, Categories):
            return value._replace(codes=value.codes[kept])
        if isinstance(value, dict):
            return {name: cut(each) for name, each in value.items()}
        return value[kept] if isinstance(value, np.ndarray) else value

    return rows if kept.all() else Rows(**{each.name: cut(getattr(rows, each.name)) for each in fields(rows)})
