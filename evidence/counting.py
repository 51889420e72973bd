"""From a source to its tally: runs the query, refuses unusable values, and files each count."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import inf, prod
from typing import Any

from fairpolicy.evidence.labels import Found, name_groups, read_sides, refuse_identifiers, written
from fairpolicy.evidence.query import FIXED_FIELDS, TallyQuery, columns_read, sides_column
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally import INTERSECTION, Slot, Sums, Tally
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.errors import InputError, quoted, suggestion
from fairpolicy.schemas.evidence import MOST_GROUPS, Decision, Outcome
from fairpolicy.schemas.spelling import is_blank, name_key

Row = tuple[Any, ...]

_FIRST_ROWS = 20_000
_USUAL_RESULT_ROWS = 200_000
_MOST_SHARED_COMBINATIONS = 150
_DECISIONS: dict[bool, Decision] = {True: "approved", False: "declined"}
_OUTCOMES: dict[bool | None, Outcome] = {True: "good", False: "bad", None: "unknown"}
_APPLICANTS, _DECISION, _OUTCOME, _FAULT = 1, 4, 5, 9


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
    query = TallyQuery(source, columns, bins, keys)
    sets = [[index] for index in range(len(columns.groups))]
    if source.is_large:
        distinct = _count_labels(source, query, f"{query.rows} LIMIT {_FIRST_ROWS}")
        sets = sets if keys else _shared_sets(columns, distinct)
    rows = source.run(query.sql(sets) + ("" if keys else f" LIMIT {_USUAL_RESULT_ROWS}"))
    if not keys and len(rows) == _USUAL_RESULT_ROWS:
        _count_labels(source, query, query.rows)
        rows = source.run(query.sql(sets))
    _refuse_faults(source, query, rows)

    by_set: dict[int | None, list[Row]] = defaultdict(list)
    for row in rows:
        if row[_APPLICANTS]:
            # NaN equals nothing, not even itself, so it could not be looked up.
            by_set[row[0]].append(tuple(value if value == value else None for value in row))
    by_attribute = {index: by_set[number] for number, each in enumerate(sets) for index in each}
    return _file_counts(by_set[None], by_attribute, columns, source.name, len(keys), may_lack_a_side)


def require_complete(columns: Columns) -> None:
    """Refuses column settings that do not say enough."""
    if columns.score and not columns.score_means:
        raise InputError("say what the score means: --score-means repay, default or points")
    if not columns.score and (columns.score_means or columns.cutoff is not None):
        raise InputError("--cutoff and --score-means need the score's column: give --score COL")
    if not (columns.approved or columns.declined or columns.cutoff is not None):
        raise InputError("say where the decision is: --approved COL=VALUE, or --score COL with --cutoff X")
    if not columns.groups:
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


def _refuse_faults(source: Source, query: TallyQuery, rows: list[Row]) -> None:
    problems = []
    for index in sorted({row[_FAULT] for row in rows} - {None}):
        check = query.checks[index]
        place, value = source.first(query.rows, check.value, check.condition)
        cause = f"{quoted('' if value is None else value, 30)} {check.cause}"
        problems += InputError(cause, source.name, f"{place}, column {quoted(check.column)}").problems
    if problems:
        raise InputError(problems)


def _found(rows: list[Row], position: int, column: str, file: str) -> Found:
    found: Found = Counter()
    for row in rows:
        found[row[position]] += int(row[_APPLICANTS])
    known = {value: key for value in found if (key := name_key(written(value)))}
    refuse_identifiers(column, len(set(known.values())), sum(found[value] for value in known), file)
    return found


def _file_counts(
    overall: list[Row], by_attribute: dict[int, list[Row]], columns: Columns, file: str, keys: int, lenient: bool
) -> dict[Row, Tally]:
    if not overall:
        return {}

    def sides(position: int, named: dict[str, str | None]) -> dict[Any, bool | None]:
        column = sides_column(*named.values())
        if column is None:
            return {None: None}
        return read_sides(_found(overall, position, column, file), named, file, may_lack_a_side=lenient)

    filer = _Filer(
        columns,
        sides(_DECISION, {"--approved": columns.approved, "--declined": columns.declined}),
        sides(_OUTCOME, {"--good-payer": columns.good_payer, "--bad-payer": columns.bad_payer}),
    )
    first_part = FIXED_FIELDS + keys
    groupings, attributes = columns.groupings, columns.attribute_names
    tallies: dict[Row, Tally] = defaultdict(lambda: Tally(attributes={name: {} for name in attributes}))
    for row in overall:
        filer.file_overall(row, tallies[row[FIXED_FIELDS:first_part]])

    starts = accumulate((len(each.parts) for each in groupings), initial=first_part)
    for index, (grouping, start) in enumerate(zip(groupings, starts, strict=False)):
        own, attribute, end = by_attribute[index], grouping.name, start + len(grouping.parts)
        names = [
            name_groups(_found(own, start + i, part.column, file), part, columns.unknown_values(part.column))
            for i, part in enumerate(grouping.parts)
        ]
        groups = {values: _group_name(values, names) for values in {row[start:end] for row in own}}
        if (count := len(set(groups.values()) - {None})) > MOST_GROUPS:
            raise InputError(f"{quoted(attribute)} has {count:,} groups; the limit is {MOST_GROUPS}", file)
        for row in own:
            if filed := filer.slot_and_sums(row):
                tallies[row[FIXED_FIELDS:first_part]].group(attribute, groups[row[start:end]]).add(*filed)
    return dict(tallies)


def _group_name(values: Row, names: list[dict[Any, str | None]]) -> str | None:
    parts = [each[value] for value, each in zip(values, names, strict=True)]
    return INTERSECTION.join(filter(None, parts)) if all(parts) else None


class _Filer:
    """Finds where in a tally a row of the query's result belongs."""

    def __init__(self, columns: Columns, decisions: dict[Any, bool | None], outcomes: dict[Any, bool | None]):
        self._columns = columns
        self._decisions = decisions
        self._outcomes = {value: _OUTCOMES[side] for value, side in outcomes.items()}
        self._unrecorded = {value for value, side in decisions.items() if side is None and is_blank(written(value))}

    def slot_and_sums(self, row: Row) -> tuple[Slot, Sums] | None:
        """None for applicants with no decision. A recorded decision wins over the cut-off."""
        _, applicants, units, squared_units, decision, outcome_value, side, score_bin = row[:8]
        approved = side if decision in self._unrecorded else self._decisions[decision]
        if approved is None:
            return None
        outcome = self._outcomes[outcome_value]
        if score_bin is None or outcome == "unknown":
            return Slot(_DECISIONS[approved], outcome), Sums.of_rows(int(applicants))
        slot = Slot(_DECISIONS[approved], outcome, int(score_bin) or 1)
        return slot, Sums.of_rows(int(applicants), int(units), int(squared_units))

    def file_overall(self, row: Row, tally: Tally) -> None:
        decision, _, side, _, fine = row[_DECISION:_FAULT]
        filed = self.slot_and_sums(row)
        if filed is None:
            tally.left_out[self._why_left_out(decision)] += Sums.of_rows(int(row[_APPLICANTS])).rows
            return
        slot, sums = filed
        tally.overall.add(slot, sums)
        if fine is None and self._columns.score:
            tally.notable["without_score"] += sums.rows
        if fine is not None and slot.outcome != "unknown":
            tally.ranking[float(fine), slot.outcome] += sums.weight
        if decision in self._unrecorded:
            tally.notable["decided_by_cutoff"] += sums.rows
        elif side is not None and side != self._decisions[decision]:
            tally.notable["against_cutoff"] += sums.rows

    def _why_left_out(self, decision: Any) -> str:
        if decision not in self._unrecorded:
            return f"the decision is {quoted(name_key(written(decision)))}, neither approved nor declined"
        return "no decision is recorded" + ("" if self._columns.cutoff is None else ", and there is no score")
