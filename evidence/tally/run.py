"""From a source to its tally: runs the query, refuses unusable values, and files each count."""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import inf, prod

from fairpolicy.core.errors import DataError, InputError, Problem, SettingError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.sources.numbers import AMBIGUOUS
from fairpolicy.evidence.tally.from_rows import TallyBuilder, Values
from fairpolicy.evidence.tally.labels import refuse_identifiers, written
from fairpolicy.evidence.tally.model import Tally
from fairpolicy.evidence.tally.query import (
    Check,
    TallyQuery,
    TallyRow,
    columns_read,
)
from fairpolicy.evidence.tally.weights import settle_weights
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.evidence import MOST_GROUPS

_FIRST_ROWS = 20_000
_USUAL_RESULT_ROWS = 200_000
_MOST_SHARED_COMBINATIONS = 150


def count_applications(source: Source, columns: Columns, bins: int = 10) -> Tally:
    tally = count_in_parts(source, columns, bins).get(())
    if tally is None:
        raise DataError("has no applications: no row follows the header", source.name)
    if not tally.overall:
        reasons = "; ".join(sorted(tally.left_out))
        raise DataError(f"has no application with a decision: {reasons}", source.name)
    return tally


def count_in_parts(
    source: Source,
    columns: Columns,
    bins: int = 10,
    keys: Sequence[str] = (),
    *,
    may_lack_a_side: bool = False,
) -> dict[Values, Tally]:
    """A tally for each combination of `keys` (SQL on the source's columns), all from one query.

    `may_lack_a_side` accepts data in which a named decision or outcome never occurs. Where the columns name no
    decision, as in training data, everybody is counted as approved.
    """
    require_complete(columns, decisions=False)
    source.require(columns_read(columns))
    source.use_decimal_mark(columns.decimal_mark)
    query = TallyQuery(source, columns, bins, keys)
    sets = [[index] for index in range(len(columns.groups))]
    if query.labels and (source.is_large or source.is_remote):
        distinct = _count_labels(source, query, f"{query.rows} LIMIT {_FIRST_ROWS}")
        # A shared set crosses attributes, and such counts must not leave a database.
        sets = sets if keys or source.is_remote else _shared_sets(columns, distinct)
    by_set = _run(source, query, sets)
    if all(_has_empty_row(rows) for rows in by_set.values()) and source.drop_empty_rows():
        by_set = _run(source, query, sets)
    faults = sorted({row.fault for row in by_set[None] if row.fault is not None})
    if faults:
        raise InputError(_problem(source, query, query.checks[index]) for index in faults)
    query.report_fingerprint(by_set[None])

    counted = {number: [row for row in rows if row.applicants] for number, rows in by_set.items()}
    if not counted[None]:
        return {}
    builder = TallyBuilder(query, columns, counted[None], source.name, lenient=may_lack_a_side)
    tallies = builder.build({index: counted[number] for number, each in enumerate(sets) for index in each})
    if query.weightless and settle_weights(tallies.values(), columns, source.name) == "sample":
        place, check = query.weightless
        if any(row.sums[place] and builder.slot(row) for row in counted[None]):
            raise InputError([_problem(source, query, check)])
    return tallies


def _run(source: Source, query: TallyQuery, sets: list[list[int]]) -> dict[int | None, list[TallyRow]]:
    """The rows of each grouping set."""
    rows = source.run(query.sql(sets) + ("" if query.keys else f" LIMIT {_USUAL_RESULT_ROWS}"))
    if not query.keys and len(rows) == _USUAL_RESULT_ROWS:
        _count_labels(source, query, query.rows)
        rows = source.run(query.sql(sets))
    by_set: dict[int | None, list[TallyRow]] = defaultdict(list, {None: []})
    for row in map(query.named, rows):
        by_set[row.grouping_set].append(row)
    return by_set


def _has_empty_row(rows: list[TallyRow]) -> bool:
    """Whether some applicants have nothing at all, as far as this set can tell."""
    suspects = (row for row in rows if row.score_bin is None)
    return any(
        not any(map(written, (it.decision, it.outcome, it.within_cutoff, it.fine_score, *it.labels))) for it in suspects
    )


def require_complete(columns: Columns, *, decisions: bool = True) -> None:
    """Refuses column settings that do not say enough."""
    if columns.score and not columns.score_means:
        raise SettingError("say what the score means: {@score_means:repay}, default or points")
    if not columns.score and (columns.score_means or columns.cutoff is not None):
        raise SettingError("{@cutoff} and {@score_means} need the score's column: give {@score:COL}")
    if decisions and not columns.has_decisions:
        raise SettingError("say where the decision is: {@approved:COL=VALUE}, or {@score:COL} with {@cutoff:X}")
    if columns.weight_means and not columns.weight:
        raise SettingError("{@weight_means} needs the weights' column: give {@weight:COL}")
    if columns.weight_means == "outcomes" and not columns.has_outcomes:
        raise SettingError("{@weight_means:outcomes} needs the outcomes: give {@good_payer:COL=VALUE}")
    if not columns.groups and not columns.group_probabilities:
        raise SettingError("name at least one protected attribute: {@groups:COL}, or {@groups:COL:25,62} for bands")
    grouped = [part.column for grouping in columns.groupings for part in grouping.parts]
    for column, _ in map(Selection.parse, columns.unknown):
        if name_key(column) not in map(name_key, grouped):
            cause = "{@unknown} names {column!q}, but no {@groups} does. {hint}"
            raise SettingError(cause, column=column, hint=suggestion(column, grouped))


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
        settle = Message("{@decimal_mark:point} or {@decimal_mark:comma}")
        if source.marks.refuses(value):
            cause = Message("can be read in two ways. Give {settle}", settle=settle)
        elif check.wants_whole_number:
            cause = Message("{cause}. If the mark is for thousands, give {settle}", cause=cause, settle=settle)
    message = Message("{value} {cause}", value=quoted(shown, 30), cause=cause)
    return Problem(message, source.name, f"{place}, column {quoted(check.column, 200)}", DataError.code)
