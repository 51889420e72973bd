"""From a source to its tally: runs the query, refuses unusable values, and files each count."""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import inf, prod

from fairpolicy.evidence.filing import Filer, Row
from fairpolicy.evidence.labels import refuse_identifiers, written
from fairpolicy.evidence.query import (
    APPLICANTS,
    DECISION,
    FAULT,
    FIXED_FIELDS,
    SCORE_BIN,
    Check,
    TallyQuery,
    columns_read,
)
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.sources.numbers import AMBIGUOUS
from fairpolicy.evidence.tally import Tally
from fairpolicy.evidence.weights import settle_weights
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.errors import InputError, Problem, quoted, suggestion
from fairpolicy.schemas.evidence import MOST_GROUPS
from fairpolicy.schemas.spelling import name_key

_FIRST_ROWS = 20_000
_USUAL_RESULT_ROWS = 200_000
_MOST_SHARED_COMBINATIONS = 150


def count_applications(source: Source, columns: Columns, bins: int = 10) -> Tally:
    tally = count_in_parts(source, columns, bins).get(())
    if tally is None:
        raise InputError("has no applications: no row follows the header", source.name)
    if not tally.overall:
        reasons = "; ".join(sorted(tally.left_out))
        raise InputError(f"has no application with a decision: {reasons}", source.name)
    return tally


def count_in_parts(
    source: Source,
    columns: Columns,
    bins: int = 10,
    keys: Sequence[str] = (),
    *,
    may_lack_a_side: bool = False,
) -> dict[Row, Tally]:
    """A tally for each combination of `keys` (SQL on the source's columns), all from one query.

    `may_lack_a_side` accepts data in which a named decision or outcome never occurs.
    """
    require_complete(columns)
    source.require(columns_read(columns))
    source.use_decimal_mark(columns.decimal_mark)
    query = TallyQuery(source, columns, bins, keys)
    sets = [[index] for index in range(len(columns.groups))]
    if query.labels and (source.is_large or source.is_remote):
        distinct = _count_labels(source, query, f"{query.rows} LIMIT {_FIRST_ROWS}")
        # A shared set crosses attributes, and such counts must not leave a database.
        sets = sets if keys or source.is_remote else _shared_sets(columns, distinct)
    by_set = _run(source, query, sets)
    if all(_has_empty_row(rows, query, columns) for rows in by_set.values()) and source.drop_empty_rows():
        by_set = _run(source, query, sets)
    faults = sorted({row[FAULT] for row in by_set[None]} - {None})
    if faults:
        raise InputError(_problem(source, query, query.checks[index]) for index in faults)
    query.report_fingerprint(by_set[None])

    counted = {number: [row for row in rows if row[APPLICANTS]] for number, rows in by_set.items()}
    if not counted[None]:
        return {}
    filer = Filer(query, columns, counted[None], source.name, lenient=may_lack_a_side)
    tallies = filer.file({index: counted[number] for number, each in enumerate(sets) for index in each})
    if query.weightless and settle_weights(tallies.values(), columns, source.name) == "sample":
        place, check = query.weightless
        if any(row[place] and filer.slot(row) for row in counted[None]):
            raise InputError([_problem(source, query, check)])
    return tallies


def _run(source: Source, query: TallyQuery, sets: list[list[int]]) -> dict[int | None, list[Row]]:
    """The rows of each grouping set."""
    rows = source.run(query.sql(sets) + ("" if query.keys else f" LIMIT {_USUAL_RESULT_ROWS}"))
    if not query.keys and len(rows) == _USUAL_RESULT_ROWS:
        _count_labels(source, query, query.rows)
        rows = source.run(query.sql(sets))
    by_set: dict[int | None, list[Row]] = defaultdict(list, {None: []})
    for number, applicants, *rest in rows:
        # NaN equals nothing, not even itself, so it could not be looked up.
        by_set[number].append((number, int(applicants or 0), *[value if value == value else None for value in rest]))
    return by_set


def _has_empty_row(rows: list[Row], query: TallyQuery, columns: Columns) -> bool:
    """Whether some applicants have nothing at all, as far as this set can tell."""
    first = FIXED_FIELDS + query.keys
    parts = slice(first, first + sum(len(grouping.parts) for grouping in columns.groupings))
    suspects = (row for row in rows if row[SCORE_BIN] is None)
    return any(not any(map(written, row[DECISION:FAULT] + row[parts])) for row in suspects)


def require_complete(columns: Columns) -> None:
    """Refuses column settings that do not say enough."""
    if columns.score and not columns.score_means:
        raise InputError("say what the score means: --score-means repay, default or points")
    if not columns.score and (columns.score_means or columns.cutoff is not None):
        raise InputError("--cutoff and --score-means need the score's column: give --score COL")
    if not (columns.approved or columns.declined or columns.cutoff is not None):
        raise InputError("say where the decision is: --approved COL=VALUE, or --score COL with --cutoff X")
    if columns.weight_means and not columns.weight:
        raise InputError("--weight-means needs the weights' column: give --weight COL")
    if columns.weight_means == "outcomes" and not columns.has_outcomes:
        raise InputError("--weight-means outcomes needs the outcomes: give --good-payer COL=VALUE")
    if not columns.groups and not columns.group_probabilities:
        raise InputError("name at least one protected attribute: --group COL, or --group COL:25,62 for bands")
    grouped = [part.column for grouping in columns.groupings for part in grouping.parts]
    for column, _ in map(Selection.parse, columns.unknown):
        if name_key(column) not in map(name_key, grouped):
            raise InputError(f"--unknown names {quoted(column)}, but no --group does. {suggestion(column, grouped)}")


def _count_labels(source: Source, query: TallyQuery, rows: str) -> dict[str, int]:
    """The number of different values in each column of labels. Refuses a column that has far too many."""
    counts = "".join(f", COUNT(DISTINCT {alias})" for alias in query.labels.values())
    total, *distinct = source.run(f"SELECT COUNT(*){counts} FROM ({rows}) AS source_rows")[0]
    for column, values in zip(query.labels, distinct, strict=True):
        # Spellings are not yet reconciled, so only a count far past the limit is certain.
        if values > 4 * MOST_GROUPS:
            refuse_identifiers(column, values, total, source.name)
    return dict(zip(query.labels, distinct, strict=True))


def _shared_sets(columns: Columns, distinct: dict[str, int]) -> list[list[int]]:
    sets: list[list[int]] = []
    combinations = inf
    for index, grouping in enumerate(columns.groupings):
        groups = prod(len(part.edges) + 1 if part.edges else distinct[part.column] or 1 for part in grouping.parts)
        combinations *= groups
        if combinations > _MOST_SHARED_COMBINATIONS:
            sets.append([])
            combinations = groups
        sets[-1].append(index)
    return sets


def _problem(source: Source, query: TallyQuery, check: Check) -> Problem:
    place, value = source.first(query.rows, check.value, check.condition)
    shown = "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
    cause = check.cause
    if isinstance(value, str) and re.match(AMBIGUOUS, value.strip()):
        settle = "--decimal-mark point or --decimal-mark comma"
        if source.marks.refuses(value):
            cause = f"can be read in two ways. Give {settle}"
        elif "whole" in cause:
            cause += f". If the mark is for thousands, give {settle}"
    return Problem(f"{quoted(shown, 30)} {cause}", source.name, f"{place}, column {quoted(check.column, 200)}")
