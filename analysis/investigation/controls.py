"""The gap that remains after legitimate credit factors.

Each attribute and measure has one regression, with a term for each group but the reference. A number enters as a
straight line, bands and categories with a term for each, and a missing value as a level of its own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from math import exp, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpolicy.analysis.investigation.regression import (
    Design,
    Fit,
    Level,
    Missing,
    Slope,
    Term,
    fit_linear,
    fit_logistic,
    independent,
    logistic,
)
from fairpolicy.analysis.investigation.significance import normal_p
from fairpolicy.analysis.rows import Categories, Codes, Feature, Flags, Floats, totals_by_code
from fairpolicy.core.errors import DataError, LimitError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.metrics.arithmetic import Z_95, effective_size
from fairpolicy.evidence.tally.codes import Bucket, find_codes
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.results.investigation import Controlled

FEWEST_APPLICANTS = 30
FEWEST_OF_A_DECISION = 5
MOST_TERMS = 500
_ROWS_FOR_A_TERM = 5
_MOST_ATTEMPTS = 4
_ROWS_FOR_CODES = 200_000
_ROWS_FOR_OVERLAP = 10_000
_BEYOND_THE_OTHER_AT_MOST = 2 / 3
"""The share of a group that may be more typical of it than all but 1% of the reference are."""


class Control(NamedTuple):
    name: str
    terms: list[Term]
    levels: Codes | None
    """From -1, for bands, categories, and numbers that are missing or have just two values."""

    @classmethod
    def of(cls, name: str, feature: Feature) -> "Control":
        if isinstance(feature, Categories):
            sizes = totals_by_code(feature.codes, len(feature.names))
            present = [int(code) - 1 for code in np.flatnonzero(sizes) if code != sizes.argmax()]
            return cls(name, [Level(feature.codes, code) for code in present], feature.codes)
        is_missing = np.isnan(feature)
        known = feature[~is_missing] if (has_gaps := bool(is_missing.any())) else feature
        terms: list[Term] = [Missing(feature)] if has_gaps and len(known) else []
        if not len(known) or (low := known.min()) == (high := known.max()):
            return cls(name, terms, -is_missing.astype(np.int8))
        slope = Slope(feature, float(known.mean(dtype=float)), float(known.std()), has_gaps)
        is_flag = bool(((known == low) | (known == high)).all())
        levels = np.where(is_missing, np.int8(-1), is_flag & (feature == high)) if is_flag or has_gaps else None
        return cls(name, [slope, *terms], levels)


class Target(NamedTuple):
    values: NDArray[Any]
    """Whether each row is approved, or a number that is NaN where it does not count."""
    sign: int = 1
    """-1 where a lower number is better for the applicant."""

    @property
    def is_decision(self) -> bool:
        return bool(self.values.dtype == bool)


class _NoFigure(Exception):
    """For any of the groups that are left."""

    def __init__(self, note: Note) -> None:
        self.note = note


class _Sample:
    """The groups and the rows that are still in one regression."""

    def __init__(self, groups: Categories, reference: int, present: Flags) -> None:
        self.groups, self.reference, self.present, self.used = groups, reference, present, present.copy()
        self.others = [code for code in range(len(groups.names)) if code != reference]
        self.why: dict[int, Note] = {}
        """For each group that was left out."""

    def has_lost_most(self, code: int) -> bool:
        members = self.groups.codes == code
        return bool((members & self.used).sum() < (members & self.present).sum() / 2)

    def leave_out(self, reasons: Mapping[int, Note]) -> None:
        for code in [each for each in self.others if each in reasons]:
            self.why[code], self.used[self.groups.codes == code] = reasons[code], False
            self.others.remove(code)
        if reasons and (self.reference in reasons or not self.others):
            raise _NoFigure(reasons.get(self.reference) or next(iter(reasons.values())))


class Regressions:
    def __init__(self, controls: Mapping[str, Feature], weight: Floats | None, count: Floats | None) -> None:
        self.controls = [Control.of(name, feature) for name, feature in controls.items()]
        self._weight, self._count = weight, count
        self.deciding: dict[str, None] = {}
        """The controls with a level in which everybody has the same decision."""
        self.has_certain_rows = False
        if (terms := sum(len(each.terms) for each in self.controls)) > MOST_TERMS:
            raise LimitError(f"the controls have {terms:,} numbers and levels in all; the limit is {MOST_TERMS}")

    def gaps(self, groups: Categories, reference: str, target: Target) -> dict[str, Controlled | Note]:
        """For each other group its gap, or why there is none. The p-values are not yet adjusted."""
        present = groups.codes >= 0 if target.is_decision else (groups.codes >= 0) & ~np.isnan(target.values)
        if self._weight is not None:
            present &= self._weight > 0
        sample = _Sample(groups, groups.names.index(reference), present)
        terms = [term for each in self.controls for term in each.terms]
        design = Design(terms, target.values, sample.used, self._weight, self._count)
        try:
            self._refuse_unfit(sample, design, target)
            design, fit = self._fit(sample, design, target)
        except _NoFigure as stop:
            return {
                groups.names[code]: note
                for code, note in (dict.fromkeys(sample.others, stop.note) | sample.why).items()
            }
        found: dict[int, Controlled | Note] = dict(sample.why)
        for place, code in enumerate(sample.others, len(fit.coefficients) - len(sample.others)):
            members = present & (groups.codes == code)
            found[code] = (
                _of_decisions(design, fit, place, members) if target.is_decision else _of_means(fit, place, target)
            )
        return {groups.names[code]: each for code, each in found.items()}

    def _refuse_unfit(self, sample: _Sample, design: Design, target: Target) -> None:
        sample.leave_out(dict(self._too_few(sample.groups, target, sample.used)))
        if self._applicants(sample.used) < _ROWS_FOR_A_TERM * (len(design.terms) + len(sample.others) + 1):
            raise _NoFigure(Note.of("too-many-terms"))
        # Some of the rows are enough to show that no control is collinear, which is the usual case.
        some = design.thinned(_ROWS_FOR_OVERLAP).products()
        if not all(independent(some)) and (repeated := self._collinear(design.products())):
            raise _NoFigure(Note.of("collinear-controls", controls=repeated))
        reference = _some_of(design, sample.groups.codes == sample.reference)
        apart = (it for it in sample.others if _hardly_overlap(_some_of(design, sample.groups.codes == it), reference))
        sample.leave_out(dict.fromkeys(apart, Note.of("no-overlap")))

    def _fit(self, sample: _Sample, controls: Design, target: Target) -> tuple[Design, Fit]:
        """Rows that the controls decide with certainty tell nothing of the groups, so the fit is of the others."""
        deciding: list[str] = []

        def leave_out_what_is_left_short() -> None:
            separation = Note.of("separation", controls=list(dict.fromkeys(deciding)))
            short = self._too_few(sample.groups, target, sample.used)
            sample.leave_out({code: separation if sample.has_lost_most(code) else note for code, note in short})

        for attempt in range(_MOST_ATTEMPTS):
            while target.is_decision and (more := self._leave_out_decided(target.values, sample.used)):
                deciding += more
                leave_out_what_is_left_short()
            design = replace(
                controls, terms=[*controls.terms, *(Level(sample.groups.codes, it) for it in sample.others)]
            )
            if not all(adds := independent(design.thinned(_ROWS_FOR_OVERLAP).products())):
                adds = independent(design.products())
            if not all(adds[-len(sample.others) :]):
                raise _NoFigure(Note.of("no-overlap"))
            design = replace(design, terms=list(compress(design.terms, adds[1:])))
            fit = fit_logistic(design) if target.is_decision else fit_linear(design)
            if isinstance(fit, Fit):
                self.deciding |= dict.fromkeys(deciding)
                self.has_certain_rows |= bool(deciding or attempt)
                return design, fit
            if fit.is_of_most or not fit.certain.any():
                break
            sample.used[fit.certain] = False
            leave_out_what_is_left_short()
        raise _NoFigure(Note.of("separation", controls=[]))

    def _applicants(self, rows: Flags) -> float:
        return float(rows.sum() if self._count is None else self._count.sum(where=rows))

    def _too_few(self, groups: Categories, target: Target, used: Flags) -> Iterator[tuple[int, Note]]:
        def sizes(among: Flags) -> Floats:
            rows = totals_by_code(groups.codes, len(groups.names), among, self._count)[1:]
            if self._weight is None:
                return rows
            sums = (
                totals_by_code(groups.codes, len(rows), among, self._count, *[self._weight] * it)[1:] for it in (1, 2)
            )
            return np.asarray(effective_size(rows, *sums))

        everyone = sizes(used)
        fewer = (
            np.minimum(sizes(used & target.values), sizes(used & ~target.values)) if target.is_decision else everyone
        )
        for code in range(len(groups.names)):
            if everyone[code] < FEWEST_APPLICANTS:
                yield code, Note.of("too-few-to-control", least=FEWEST_APPLICANTS)
            elif fewer[code] < FEWEST_OF_A_DECISION:
                yield code, Note.of("too-few-of-a-decision", least=FEWEST_OF_A_DECISION)

    def _collinear(self, products: Floats) -> list[str]:
        """The first control that follows wholly from those before it, after those that it follows from."""
        adds = np.array(independent(products))
        owners = np.repeat(np.arange(-1, len(self.controls)), [1, *(len(each.terms) for each in self.controls)])
        spreads = np.sqrt(np.maximum(0, np.diag(products) - products[0] ** 2 / products[0, 0]))
        varies = spreads > 1e-5 * np.sqrt(np.diag(products))
        # Two controls are often missing for the same applicants, and that is no fault.
        varies[1:] &= np.array([not _is_of_missing(it) for each in self.controls for it in each.terms], bool)
        for index in range(len(self.controls)):
            own = (owners == index) & varies
            if own.any() and not adds[own].any():
                before = adds & (owners < index)
                factors = np.linalg.solve(products[np.ix_(before, before)], products[np.ix_(before, own)])
                matter = (np.abs(factors) * spreads[before, None] > 1e-3 * spreads[own]).any(axis=1)
                return [self.controls[it].name for it in dict.fromkeys([*owners[before][matter], index]) if it >= 0]
        return []

    def _leave_out_decided(self, approved: Flags, used: Flags) -> list[str]:
        """Rows of a level with a single decision tell nothing of the groups, and their own term has no finite value."""
        deciding = []
        for name, _, levels in self.controls:
            if levels is not None:
                size = int(levels.max()) + 1
                yes, no = (totals_by_code(levels, size, used & side) for side in (approved, ~approved))
                if (is_decided := (yes == 0) != (no == 0)).any():
                    used &= ~np.roll(is_decided, -1)[levels]
                    deciding.append(name)
        return deciding


def refuse_codes(controls: Mapping[str, Feature], count: Floats | None, columns: Columns, file: str) -> None:
    """A straight line through a code such as 9999 would control for next to nothing."""
    for name, values in controls.items():
        if not isinstance(values, Categories):
            rows = slice(None, None, (len(values) // _ROWS_FOR_CODES) | 1)
            some = values[rows] if count is None else np.repeat(values[rows], np.minimum(count[rows], 9).astype(int))
            distinct, sizes = np.unique(some[~np.isnan(some)], return_counts=True)
            # Only the ends can be codes.
            ends = sorted({*range(len(distinct))[:20], *range(len(distinct))[-20:]})
            buckets = [Bucket(float(distinct[it]), float(distinct[it]), int(sizes[it])) for it in ends]
            found = [f"{each.lowest:.15g}" for each in find_codes(buckets, is_score=False)]
            if codes := [each for each in found if each not in columns.confirmed_values(name)]:
                cause = (
                    "has {codes!j}, far from all other values, so it looks like a code. If it means not known, give"
                    " {@unknown:{named}}. If it is real, give {@confirm_value:{named}}"
                )
                message = Message(cause, codes=codes, named=f"{name}={','.join(codes)}")
                raise DataError(message, file, f"column {quoted(name)}")


def _is_of_missing(term: Term) -> bool:
    return isinstance(term, Missing) or (isinstance(term, Level) and term.code < 0)


def _some_of(design: Design, members: Flags) -> tuple[Floats, Floats]:
    """The terms of some of a group's rows, and the applicants whom each stands for."""
    rows = np.flatnonzero(members & design.used)
    rows = rows[:: (len(rows) // _ROWS_FOR_OVERLAP) | 1]
    x = np.ones((len(design.terms) + 1, len(rows)))
    for term, into in zip(design.terms, x[1:], strict=True):
        term.fill(into, rows)
    return x, np.ones(len(rows)) if design.count is None else design.count[rows]


def _hardly_overlap(*sides: tuple[Floats, Floats]) -> bool:
    """Whether the controls alone tell a group from its reference so well that few of one are like the other."""
    (own, own_counts), (other, other_counts) = sides
    products = sum((x * counts) @ x.T for x, counts in sides)
    typical = np.linalg.lstsq(products, own @ own_counts, rcond=1e-10)[0]
    edge = np.quantile(typical @ other, 0.99, weights=other_counts, method="inverted_cdf")
    return bool(np.average(typical @ own > edge + 1e-6, weights=own_counts) > _BEYOND_THE_OTHER_AT_MOST)


def _around(value: float, error: float) -> tuple[float, float]:
    return value - Z_95 * error, value + Z_95 * error


def _of_means(fit: Fit, place: int, target: Target) -> Controlled:
    gap, error = -target.sign * float(fit.coefficients[place]), sqrt(max(0, fit.covariance[place, place]))
    # Where the controls give the number exactly, as a rate sheet gives a price, what is left is rounding.
    rounding = 1e-9 * float(np.abs(fit.coefficients).max())
    gap = gap if abs(gap) > rounding else 0.0
    p_value = normal_p(gap / max(error, rounding)) if gap else 1.0
    return Controlled(gap=gap, interval=_around(gap, error), p_value=p_value, adjusted_p_value=p_value)


def _of_decisions(design: Design, fit: Fit, place: int, members: Flags) -> Controlled:
    """The gap is the mean change in the members' chance of approval if they were of the reference group.

    Its interval is by the delta method. Members whom a control decides alone count with no change.
    """
    change, slope, total = 0.0, np.zeros_like(fit.coefficients), 0.0
    for block in replace(design, used=members).blocks():
        own = np.flatnonzero(design.used[block.rows] & members[block.rows])
        x, weight = block.x[:, own], block.weight[own]
        log_odds = fit.coefficients @ x
        actual, otherwise = logistic(log_odds), logistic(log_odds - fit.coefficients[place])
        change += float(weight @ (otherwise - actual))
        slope += x @ (weight * (otherwise * (1 - otherwise) - actual * (1 - actual)))
        slope[place] -= weight @ (otherwise * (1 - otherwise))
        total += float(block.weight.sum())
    log_ratio, error = -float(fit.coefficients[place]), sqrt(fit.covariance[place, place])
    low, high = (exp(min(end, 700)) for end in _around(log_ratio, error))
    return Controlled(
        gap=change / total,
        interval=_around(change / total, sqrt(slope @ fit.covariance @ slope) / total),
        decline_odds_ratio=exp(min(log_ratio, 700)),
        decline_odds_interval=(low, high),
        p_value=normal_p(log_ratio / error),
        adjusted_p_value=normal_p(log_ratio / error),
    )
