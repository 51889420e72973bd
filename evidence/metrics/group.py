"""One group's counts, and its figures. Each count is one number or, for many cut-offs or hours at once, an array."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import fsum, isnan, pi, sqrt

from fairpolicy.evidence.metrics.arithmetic import Numbers
from fairpolicy.evidence.metrics.formulas import Mean
from fairpolicy.evidence.metrics.registry import measure_named
from fairpolicy.evidence.metrics.sums import (
    APPROVED,
    DECLINED,
    EVERYONE,
    KIND_INDEX,
    KINDS,
    MARKS,
    Kinds,
    ScoreBin,
    WeightedSums,
)
from fairpolicy.schemas.evidence import Cell

_NOBODY = WeightedSums()


class GroupCounts:
    def __init__(
        self,
        rows: Sequence[Numbers] = (0,) * len(KINDS),
        weight: Sequence[Numbers] | None = None,
        squared_weight: Sequence[Numbers] | None = None,
        bins: Mapping[int, ScoreBin] | None = None,
        quantities: Mapping[str, WeightedSums] | None = None,
        *,
        weighs_outcomes_only: bool = False,
    ) -> None:
        """The first three have an entry for each kind of applicant. Without weights, each row weighs 1."""
        self.rows = rows
        self.weight = rows if weight is None else weight
        self.squared_weight = rows if squared_weight is None else squared_weight
        self.bins, self.quantities = bins or {}, quantities or {}
        self.weighs_outcomes_only = weighs_outcomes_only
        self.scored = WeightedSums().plus(*(side for each in self.bins.values() for side in each))
        """Those with a probability and an outcome."""
        self._values: dict[str, Fraction | float | None] = {}
        self._sums: dict[Kinds, WeightedSums] = {}

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> "GroupCounts":
        rows: list[float] = [0] * len(KINDS)
        weights, squared_weights = rows.copy(), rows.copy()
        sides: dict[tuple[int, str], WeightedSums] = {}
        quantities: dict[str, WeightedSums] = {}
        outcomes_only = False
        for cell in cells:
            outcomes_only |= cell.weighs_outcomes_only
            weight = cell.rows if cell.weight is None else cell.weight
            squared_weight = cell.rows if cell.squared_weight is None else cell.squared_weight
            kind = KIND_INDEX[cell.decision, cell.outcome]
            rows[kind] += cell.rows
            weights[kind] += weight
            squared_weights[kind] += squared_weight
            if cell.bin is not None and weight:
                scored = WeightedSums(cell.rows, weight, squared_weight, cell.score_sum, cell.squared_score_sum)
                known = sides.get((cell.bin, cell.outcome))
                sides[cell.bin, cell.outcome] = known.plus(scored) if known else scored
            for name, sums in cell.quantities.items():
                quantities[name] = WeightedSums(**vars(sums)).plus(quantities.get(name, _NOBODY))
        bins = {
            number: ScoreBin(sides.get((number, "good"), _NOBODY), sides.get((number, "bad"), _NOBODY))
            for number in sorted({number for number, _ in sides})
        }
        return cls(rows, weights, squared_weights, bins, quantities, weighs_outcomes_only=outcomes_only)

    @property
    def applicants(self) -> "GroupCounts":
        """The counts as an approval rate sees them: weights for reject inference do not count there."""
        return GroupCounts(self.rows) if self.weighs_outcomes_only else self

    def rows_of(self, kinds: Kinds = EVERYONE) -> Numbers:
        return sum(map(self.rows.__getitem__, kinds))

    def weight_of(self, kinds: Kinds = EVERYONE) -> Numbers:
        return sum(map(self.weight.__getitem__, kinds))

    def sums_of(self, kinds: Kinds = EVERYONE) -> WeightedSums:
        if kinds not in self._sums:
            squared_weight = sum(map(self.squared_weight.__getitem__, kinds))
            self._sums[kinds] = WeightedSums(self.rows_of(kinds), self.weight_of(kinds), squared_weight)
        return self._sums[kinds]

    def stated_whole(self, quantity: str) -> WeightedSums | None:
        """Only where the group's own sums of it are withheld or rounded: those of all applicants."""
        return next((self.quantities[mark + quantity] for mark in MARKS if mark + quantity in self.quantities), None)

    def support(self, measure: str) -> Numbers:
        """How many applicants the figure rests on."""
        return measure_named(measure).formula.base(self).size

    def estimate(self, measure: str) -> Numbers:
        """What the measure's formula gives, with NaN where it rests on nobody."""
        formula = measure_named(measure).formula
        return formula.combine(formula.terms(self), formula.base(self).weight)

    def value(self, measure: str) -> Fraction | float | None:
        """The figure of counts that are single numbers, or None where it cannot be computed."""
        if measure not in self._values:
            defined, value = measure_named(measure), self.estimate(measure)
            needs_both = defined.needs == "outcomes of both decisions"
            one_sided = needs_both and 0 in (self.outcome_share(APPROVED), self.outcome_share(DECLINED))
            if isinstance(value, float):
                # Rounding can take a sum of squares just below 0.
                value = None if isnan(value) else max(float(defined.lowest), value)
            is_withheld = isinstance(defined.formula, Mean) and defined.formula.is_withheld(self)
            self._values[measure] = None if one_sided or is_withheld else value
        return self._values[measure]

    def outcome_share(self, decision: tuple[int, int, int]) -> float | None:
        """Of the approved or of the declined, the share that those with an outcome stand for."""
        good, bad, unknown = decision
        everyone = self.applicants.weight_of(decision)
        if not everyone:
            return 0.0 if self.rows[unknown] else None
        return float(min(1.0, self.weight_of((good, bad)) / everyone))

    def calibrated_deviations(self) -> list[float]:
        """For each bin, the standard deviation of its part in the ECE if the probabilities were true."""
        return [
            sqrt(max(0, both.total - both.squared_total) * both.squared_weight / both.weight) / self.scored.weight
            for both in (each.both for each in self.bins.values())
        ]

    def ece_noise_floor(self) -> float | None:
        return sqrt(2 / pi) * fsum(self.calibrated_deviations()) if self.bins else None
