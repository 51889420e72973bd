"""SQL by which the tally is divided: fine score bins, and the values of a column."""

from itertools import pairwise

from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.bands import band_of
from fairpolicy.evidence.tally.selection import known_number
from fairpolicy.schemas.columns import Columns, GroupColumn

# Steps per unit, and the sizes at which they change. Each change lies on both grids. A probability's size is
# its distance from 0 or 1, where a prime portfolio's scores crowd.
_PROBABILITY_GRID = ([100_000, 10_000, 1000, 200], [0.001, 0.01, 0.1])
_POINTS_GRID = ([500, 100, 10, 1], [1.0, 10, 100])


def cutoff_key(source: Source, columns: Columns) -> str:
    """The strictest round cut-off that approves the row.

    A cut-off is a whole number divided by another, which gives the very double that its printed decimals
    do. The score is compared with that double, so binning moves no decision. There is no CASE here,
    since an engine would then parse a score that is text once for each mention of it.
    """
    assert columns.score is not None
    score, is_points = known_number(source, columns, columns.score), columns.score_is_points
    size = f"ABS({score})" if is_points else f"LEAST({score}, 1 - {score})"
    steps, changes = _POINTS_GRID if is_points else _PROBABILITY_GRID
    terms = (
        f"CAST({size} > {at} AS INTEGER) * ({new - old})"
        for at, (old, new) in zip(changes, pairwise(steps), strict=True)
    )
    per_unit = f"({steps[0]} + {' + '.join(terms)})"
    # From 10,000 points on, four significant digits are kept.
    unit = f"POWER(10, GREATEST(FLOOR(LOG10(GREATEST({size}, 1))) - 3, 0))"
    to_steps, to_score = f"* {per_unit}", f"/ {per_unit}"
    if is_points:
        to_steps, to_score = f"{to_steps} / {unit}", f"* {unit} {to_score}"
    nearest = f"FLOOR({score} {to_steps} + 0.5)"
    declined, further = ("<", "-") if columns.higher_score_is_better else (">", "+")
    step = f"CAST({score} {declined} {nearest} {to_score} AS INTEGER)"
    return f"({nearest} {further} {step}) {to_score}"


def value_key(source: Source, part: GroupColumn, unknown: set[str]) -> str:
    """A column's value as written or, with bands, the index of its band."""
    return band_of(source, part, unknown) if part.edges else source.column(part.column).sql
