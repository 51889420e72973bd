"""The definition of every figure of one group, from its cells. Plain Python, so that `check` starts fast."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import fsum, pi, sqrt
from typing import NamedTuple

from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.catalog import MEASURES
from fairpolicy.schemas.evidence import Cell

Z_95 = 1.959963984540054

KINDS = [(decision, outcome) for decision in ("approved", "declined") for outcome in ("good", "bad", "unknown")]
"""The six kinds of applicant, in the order of every list of six here."""
_INDEX = {kind: index for index, kind in enumerate(KINDS)}
APPROVED, DECLINED, GOOD, BAD, WITH_OUTCOME = (0, 1, 2), (3, 4, 5), (0, 3), (1, 4), (0, 1, 3, 4)
EVERYONE = APPROVED + DECLINED


class Rate(NamedTuple):
    counted: tuple[int, ...]
    among: tuple[int, ...]


RATES = {
    "approval_rate": Rate(APPROVED, EVERYONE),
    "true_positive_rate": Rate((0,), GOOD),
    "false_positive_rate": Rate((1,), BAD),
    "precision": Rate((0,), (0, 1)),
    "bad_rate_among_approved": Rate((1,), (0, 1)),
    "accuracy": Rate((0, 4), WITH_OUTCOME),
}


class Scored(NamedTuple):
    """Applicants with a probability and an outcome."""

    rows: float = 0
    weight: float = 0
    squared_weight: float = 0
    score_sum: float = 0
    squared_score_sum: float = 0

    def plus(self, other: "Scored") -> "Scored":
        return Scored(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


class Bin(NamedTuple):
    good: Scored = Scored()
    bad: Scored = Scored()

    @property
    def both(self) -> Scored:
        return self.good.plus(self.bad)

    @property
    def residual(self) -> float:
        """Observed minus predicted repayments."""
        return self.good.weight - self.good.score_sum - self.bad.score_sum

    @property
    def squared_error(self) -> float:
        return self.good.weight - 2 * self.good.score_sum + self.good.squared_score_sum + self.bad.squared_score_sum


def among(six: Sequence[float], kinds: tuple[int, ...]) -> float:
    return sum(map(six.__getitem__, kinds))


def effective_size(rows: float, weight: float, squared_weight: float) -> float:
    """Kish's effective sample size. A weight never adds support."""
    if weight == squared_weight:
        return min(rows, weight)
    return min(rows, weight * weight / squared_weight) if squared_weight else 0


def score_interval(rate: float, size: float) -> Interval:
    """Wilson's 95% interval."""
    pull = Z_95 * Z_95 / size
    reach = Z_95 * sqrt(max(0, rate * (1 - rate)) / size + pull / size / 4)
    return max(0.0, (rate + pull / 2 - reach) / (1 + pull)), min(1.0, (rate + pull / 2 + reach) / (1 + pull))


class Totals:
    """One group's applicants, by kind and by score bin."""

    def __init__(
        self,
        rows: Sequence[float],
        weight: Sequence[float] | None = None,
        squared_weight: Sequence[float] | None = None,
        bins: dict[int, Bin] | None = None,
        *,
        weighs_outcomes_only: bool = False,
    ) -> None:
        self.weighs_outcomes_only = weighs_outcomes_only
        self.rows = rows
        self.weight = rows if weight is None else weight
        self.squared_weight = rows if squared_weight is None else squared_weight
        self.bins = bins or {}
        self._values: dict[str, Fraction | float | None] = {}
        self.scored = Scored(*map(sum, zip(*(side for each in self.bins.values() for side in each), strict=True)))

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> "Totals":
        rows: list[float] = [0] * len(KINDS)
        weights, squared_weights = rows.copy(), rows.copy()
        sides: dict[tuple[int, str], Scored] = {}
        outcomes_only = False
        for cell in cells:
            outcomes_only |= cell.weighs_outcomes_only
            weight = cell.rows if cell.weight is None else cell.weight
            squared_weight = cell.rows if cell.squared_weight is None else cell.squared_weight
            kind = _INDEX[cell.decision, cell.outcome]
            rows[kind] += cell.rows
            weights[kind] += weight
            squared_weights[kind] += squared_weight
            if cell.bin is not None and weight:
                scored = Scored(cell.rows, weight, squared_weight, cell.score_sum, cell.squared_score_sum)
                known = sides.get((cell.bin, cell.outcome))
                sides[cell.bin, cell.outcome] = known.plus(scored) if known else scored
        bins = {
            number: Bin(sides.get((number, "good"), Scored()), sides.get((number, "bad"), Scored()))
            for number in sorted({number for number, _ in sides})
        }
        return cls(rows, weights, squared_weights, bins, weighs_outcomes_only=outcomes_only)

    def basis(self, measure: str) -> "Totals":
        """These totals with the weights that count in a figure."""
        return Totals(self.rows) if self.weighs_outcomes_only and measure == "approval_rate" else self

    def size(self, kinds: tuple[int, ...] = EVERYONE) -> float:
        return effective_size(among(self.rows, kinds), among(self.weight, kinds), among(self.squared_weight, kinds))

    def support(self, measure: str) -> float:
        """How many applicants the figure rests on."""
        if measure in RATES:
            return self.basis(measure).size(RATES[measure].among)
        return effective_size(*self.scored[:3])

    def outcome_share(self, decision: tuple[int, int, int]) -> float | None:
        """Of the approved or of the declined, the share that those with an outcome stand for."""
        good, bad, unknown = decision
        known = self.weight[good] + self.weight[bad]
        everyone = among(self.rows, decision) if self.weighs_outcomes_only else known + self.weight[unknown]
        if not everyone:
            return 0.0 if self.rows[unknown] else None
        return min(1.0, known / everyone)

    def value(self, measure: str) -> Fraction | float | None:
        """The figure, or None where it cannot be computed. A rate is an exact fraction."""
        if measure not in self._values:
            self._values[measure] = self._compute(measure)
        return self._values[measure]

    def _compute(self, measure: str) -> Fraction | float | None:
        if measure not in RATES:
            return self._calibration(measure) if self.bins else None
        one_sided = MEASURES[measure].needs == "outcomes of both decisions" and (
            0 in (self.outcome_share(APPROVED), self.outcome_share(DECLINED))
        )
        counted, total = (among(self.basis(measure).weight, kinds) for kinds in RATES[measure])
        if one_sided or not total:
            return None
        if isinstance(counted, int) and isinstance(total, int):
            return Fraction(counted, total)
        return Fraction(counted) / Fraction(total)

    def _calibration(self, measure: str) -> float:
        if measure == "brier_score":
            return max(0.0, fsum(each.squared_error for each in self.bins.values()) / self.scored.weight)
        residuals = [each.residual for each in self.bins.values()]
        return fsum(map(abs, residuals) if measure == "expected_calibration_error" else residuals) / self.scored.weight

    def calibrated_deviations(self) -> list[float]:
        """For each bin, the standard deviation of its part in the ECE if the probabilities were true."""
        return [
            sqrt(max(0, both.score_sum - both.squared_score_sum) * both.squared_weight / both.weight)
            / self.scored.weight
            for both in (each.both for each in self.bins.values())
        ]

    def ece_noise_floor(self) -> float | None:
        return sqrt(2 / pi) * fsum(self.calibrated_deviations()) if self.bins else None


def area_under_curve(good: Sequence[float], bad: Sequence[float]) -> tuple[float, float]:
    """The AUC of bins in rising order of score, and the most by which ties within a bin can have moved it."""
    worse = ordered = tied = 0.0
    for good_here, bad_here in zip(good, bad, strict=True):
        ordered += good_here * worse
        tied += good_here * bad_here / 2
        worse += bad_here
    pairs = sum(good) * worse
    return (ordered + tied) / pairs, tied / pairs
