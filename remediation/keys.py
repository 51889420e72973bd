"""SQL by which the tally is divided: fine score bins, and the values of a column."""

from fairpolicy.evidence.sources.base import Source, number_literal
from fairpolicy.schemas.columns import Columns, GroupColumn

# Each grid is how far from the middle it reaches, and its steps per unit. A grid ends on a step of the next.
# Probabilities get finer steps towards 0 and 1, where a prime portfolio's scores crowd.
_PROBABILITY_GRIDS = [(0.4, 500), (0.49, 1000), (0.499, 10_000), (0.5, 100_000)]
_POINTS_GRIDS = [(1.0, 500), (10, 100), (100, 10), (10_000, 1)]


def cutoff_key(source: Source, columns: Columns) -> str:
    """The strictest round cut-off that approves the row.

    A cut-off is a whole number divided by another, which gives the very double that its printed decimals
    do. The score is compared with that double, so binning moves no decision.
    """
    assert columns.score is not None
    score = source.number(source.column(columns.score))
    approved, further = ("<=", "+") if columns.score_means == "default" else (">=", "-")

    def edge(into_steps: str, out_of_steps: str) -> str:
        nearest = f"FLOOR({score} {into_steps} + 0.5)"
        here, beyond = f"{nearest} {out_of_steps}", f"({nearest} {further} 1) {out_of_steps}"
        return f"CASE WHEN {score} {approved} {here} THEN {here} ELSE {beyond} END"

    size, grids = f"ABS({score} - 0.5)", _PROBABILITY_GRIDS
    if columns.score_means == "points":
        size, grids = f"ABS({score})", _POINTS_GRIDS
    cases = [f"WHEN {size} <= {reach} THEN {edge(f'* {steps}', f'/ {steps}')}" for reach, steps in grids]
    if columns.score_means == "points":
        step = f"POWER(10, FLOOR(LOG10({size})) - 2)"
        cases.append(f"WHEN {size} <= 1e15 THEN {edge(f'/ {step}', f'* {step}')}")
    return f"CASE {' '.join(cases)} END"


def value_key(source: Source, part: GroupColumn, unknown: set[str]) -> str:
    """A column's value as written or, with bands, the index of its band."""
    column = source.column(part.column)
    if not part.edges:
        return column.sql
    number = source.number(column)
    cases = [f"WHEN {source.is_one_of(column.sql, unknown)} THEN NULL"] if unknown else []
    cases += [f"WHEN {number} < {number_literal(edge)} THEN {index}" for index, edge in enumerate(part.edges)]
    return f"CASE {' '.join(cases)} WHEN {number} <= {number_literal(1e300)} THEN {len(part.edges)} END"
