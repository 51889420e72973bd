"""Which rows count, and whose outcome can be known yet: `where`, `id`, `booked` and `opened`, as SQL."""

from calendar import monthrange, timegm
from collections import Counter
from collections.abc import Iterator

from fairpolicy.core.errors import DataError, LimitError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.messages import Message, Setting
from fairpolicy.core.normalise import flag_key
from fairpolicy.evidence.holdout.cut_ids import differs_in, fixed_groups, refuse_cut_repeats
from fairpolicy.evidence.holdout.ids import id_text
from fairpolicy.evidence.holdout.rounded_ids import refuse_rounded_ids
from fairpolicy.evidence.sources.base import Source, text_literal
from fairpolicy.evidence.tally.bands import band_of, number_unless_unknown
from fairpolicy.evidence.tally.labels import Found, read_sides, refuse_identifiers, written
from fairpolicy.schemas.columns import Columns, Selection

NO_OUTCOME_YET, NOT_SELECTED, REPEATED = 1, 2, 3
"""The states of a row, where it does not simply count."""

MOST_ROWS_OF_AN_ID = 500
_MOST_VALUES = 5000
_SHARED_IDS_AT_MOST = 0.25


class RowSelection:
    def __init__(self, source: Source, columns: Columns, *, lenient: bool) -> None:
        """With `lenient`, a value that is named need not occur."""
        self._source, self._columns, self._lenient = source, columns, lenient
        self.relation = source.relation
        self._clocks: dict[str, str] = {}
        selected = " AND ".join(self._holds("where", each) for each in columns.where)
        known = [self._holds("booked", columns.booked)] if columns.booked else []
        known += [self._is_matured(columns.opened)] if columns.opened else []
        self._left_out = [(f"NOT ({selected})", NOT_SELECTED)] if selected else []
        self._no_outcome = [(f"NOT ({' AND '.join(known)})", NO_OUTCOME_YET)] if known else []
        self.outcome: str | None = None
        """SQL for the outcome of an applicant who has several rows."""
        self._repeat: str | None = None
        if columns.id and has_repeated_ids(source, columns, columns.id):
            self._count_each_id_once(columns.id, selected)

    def state(self, *, in_order: bool = False) -> str | None:
        """SQL for a row's state. Finding repeats reorders the rows, so `in_order` leaves that out."""
        repeats = [(self._repeat, REPEATED)] if self._repeat and not in_order else []
        states = [*self._left_out, *repeats, *self._no_outcome]
        return (
            f"CASE {' '.join(f'WHEN {condition} THEN {state}' for condition, state in states)} END" if states else None
        )

    def _holds(self, setting: str, text: str) -> str:
        name, named = Selection.parse(text)
        sql, found = values_in(self._source, name)
        keys = {value: flag_key(written(value)) for value in found}
        absent = [each for each in named if flag_key(each) not in keys.values()]
        if absent and not self._lenient:
            hint = suggestion(absent[0], filter(None, found)) if len(found) <= found.total() / 2 else ""
            cause = Message(
                "{setting} names {absent!l}, which never occurs. {hint}",
                setting=Setting(setting),
                absent=absent,
                hint=hint,
            )
            raise DataError(cause, self._source.name, f"column {quoted(name)}")
        wanted = [value or "" for value, key in keys.items() if key in map(flag_key, named)]
        return f"COALESCE({sql}, '') IN ({', '.join(map(text_literal, wanted))})" if wanted else "FALSE"

    def clock(self, name: str) -> str:
        """SQL for a column's date in seconds since 1970, NULL where it is not known or cannot be read."""
        from fairpolicy.evidence.sources.timestamps import TimeColumn

        source, column = self._source, self._source.column(name)
        if column.sql not in self._clocks:
            times = TimeColumn(source, column, self._columns.date_order, self.relation if self._clocks else None)
            clock = f"CAST({times.clock} AS DOUBLE)"
            if unknown := self._columns.unknown_values(name):
                clock = f"CASE WHEN NOT {source.is_one_of(column.sql, unknown)} THEN {clock} END"
            self.relation, self._clocks[column.sql] = times.relation, clock
        return self._clocks[column.sql]

    def _is_matured(self, name: str) -> str:
        columns = self._columns
        assert columns.as_of
        year, month = divmod(columns.as_of.year * 12 + columns.as_of.month - 1 - (columns.matures_after or 0), 12)
        day = min(columns.as_of.day, monthrange(year, month + 1)[1])
        return f"COALESCE({self.clock(name)} < {timegm((year, month + 1, day, 24, 0, 0))}, FALSE)"

    def _count_each_id_once(self, name: str, selected: str) -> None:
        """One row stands for each id: one with a decision and a score, picked by a hash and so not by its place."""
        source, columns = self._source, self._columns
        id_sql = known_id(source, name)
        alike = f"PARTITION BY {', '.join(filter(None, [id_sql, selected and f'({selected})']))}"
        order, content = [], [id_sql, *self._what_is_measured()]
        if columns.segment_column and not columns.segment_column.edges:
            self._refuse_ids_in_several_segments(id_sql, columns.segment_column.column, selected)
        if decision := columns.decision_column:
            text, sides = values_by_side(
                source, decision, {"approved": columns.approved, "declined": columns.declined}, columns
            )
            order.append(f"{text} IN ({sides[True]}, {sides[False]})")
            content.append(f"CASE WHEN {text} IN ({sides[True]}) THEN 'approved' END")
        order += [f"NOT ({condition})" for condition, _ in self._no_outcome]
        order += [f"ABS({known_number(source, columns, columns.score)}) < 1e300"] if columns.score else []
        order += [
            f"NOT {source.is_blank(source.column(part.column).sql)}" for it in columns.groupings for part in it.parts
        ]
        # The outcome plays no part in the choice, or a bad payer would always get the score of their worst month.
        hashed = " || '|' || ".join(f"COALESCE({each}, '')" for each in content)
        # Of rows that are otherwise alike, the earliest has the date of the application.
        dated = [f"{self.clock(columns.date)} NULLS LAST"] if columns.date else []
        ranks = ", ".join([*(f"CASE WHEN {each} THEN 0 ELSE 1 END" for each in order), f"MD5({hashed})", *dated])
        self._repeat = f"({id_sql} IS NOT NULL AND ROW_NUMBER() OVER ({alike} ORDER BY {ranks}) > 1)"
        if outcome := columns.outcome_column:
            text, sides = values_by_side(
                source, outcome, {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer}, columns
            )
            worst = (
                f"MAX(CASE WHEN {text} IN ({sides[side]}) THEN {text} END) OVER ({alike})" for side in (False, True)
            )
            self.outcome = f"CASE WHEN {id_sql} IS NULL THEN {text} ELSE COALESCE({', '.join(worst)}, {text}) END"

    def _refuse_ids_in_several_segments(self, id_sql: str, name: str, selected: str) -> None:
        """Each would count in one of its segments, and be missing from the others."""
        source = self._source
        segments = f"COUNT(DISTINCT LOWER({known_id(source, name)})) AS segments"
        ids = f"SELECT {id_sql} AS fp_id, {segments} FROM {source.relation} WHERE {selected or 'TRUE'} GROUP BY 1"
        counts = "COUNT(*), COUNT(CASE WHEN segments > 1 THEN 1 END)"
        count, shared = source.run(f"SELECT {counts} FROM ({ids}) AS ids WHERE fp_id IS NOT NULL")[0]
        if shared > count / 100:
            cause = (
                "{shared:#id occurs|ids occur} in several segments, and each counts only once."
                " Give {@id} a column that names"
                " one application, or measure each segment alone, with {@where:{name}=VALUE}"
            )
            raise DataError(Message(cause, shared=shared, name=name), source.name, f"column {quoted(name)}")

    def _what_is_measured(self) -> Iterator[str]:
        """SQL for a row's groups and numbers as text, the same however the file spells them."""
        source, columns = self._source, self._columns
        parts = [*(part for each in columns.groupings for part in each.parts), *filter(None, [columns.segment_column])]
        yield from (f"LOWER({known_id(source, part.column)})" for part in parts if not part.edges)
        bands = {it.column: band_of(source, it, columns.unknown_values(it.column)) for it in parts if it.edges}
        numbers = [columns.score, columns.weight, columns.price, columns.amount]
        numbers += [part.column for part in parts if part.edges]
        for name in filter(None, [*numbers, *(name for proxy in columns.proxies for name in proxy.values)]):
            number = known_number(source, columns, name)
            millionths = f"CAST(FLOOR({number} * 1e6 + 0.5) AS BIGINT)"
            of_range = f" ELSE CAST({bands[name]} AS VARCHAR)" if name in bands else ""
            yield f"CASE WHEN ABS({number}) < 1e12 THEN CAST({millionths} AS VARCHAR){of_range} END"


def known_id(source: Source, name: str) -> str:
    """SQL for a row's id, NULL where it is blank."""
    column = source.column(name)
    return f"CASE WHEN NOT {source.is_blank(column.sql)} THEN {id_text(column)} END"


def with_usual_id(columns: Columns, source: Source, usual_id: str | None) -> Columns:
    """The id that the configuration names for the monitor serves wherever the data has such a column."""
    is_used = usual_id and not (columns.id or columns.count) and source.has_column(usual_id)
    return columns.but(id=usual_id) if is_used else columns


def has_repeated_ids(source: Source, columns: Columns, name: str) -> bool:
    """Refuses a column, such as a number that starts again each day, whose repeats are different people."""
    identified = f"SELECT *, {known_id(source, name)} AS fp_id FROM {source.relation}"
    if not source.run(f"SELECT COUNT(fp_id) - COUNT(DISTINCT fp_id) FROM ({identified}) AS identified")[0][0]:
        return False
    refuse_rounded_ids(source, name, if_repeated=True)
    refuse_cut_repeats(source, columns, name, known_id(source, name))
    differ = f"{differs_in(fixed_groups(source, columns))} OR COUNT(*) > {MOST_ROWS_OF_AN_ID}"
    ids = f"SELECT {differ} AS shared FROM ({identified}) AS identified WHERE fp_id IS NOT NULL GROUP BY fp_id"
    count, shared = source.run(f"SELECT COUNT(*), COUNT(CASE WHEN shared THEN 1 END) FROM ({ids}) AS ids")[0]
    if shared > count * _SHARED_IDS_AT_MOST:
        cause = (
            "{shared:,} of its {count:,} values stand for applicants of different groups, or for more than"
            " {most} rows, so it is no application's id. Give {@id} another column, or none"
        )
        raise DataError(
            Message(cause, shared=shared, count=count, most=MOST_ROWS_OF_AN_ID), source.name, f"column {quoted(name)}"
        )
    return True


def values_in(source: Source, name: str) -> tuple[str, Found]:
    """SQL for a column as text, and the rows that have each of its values."""
    text = f"CAST({source.column(name).sql} AS VARCHAR)"
    found = Counter(
        dict(source.run(f"SELECT {text}, COUNT(*) FROM {source.relation} GROUP BY 1 LIMIT {_MOST_VALUES + 1}"))
    )
    if len(found) > _MOST_VALUES:
        raise LimitError(
            f"has more different values than the limit of {_MOST_VALUES:,}", source.name, f"column {quoted(name)}"
        )
    return text, found


def values_by_side(
    source: Source, name: str, named: dict[str, str | None], columns: Columns
) -> tuple[str, dict[bool, str]]:
    """SQL for a column as text, and for the lists of its favourable and unfavourable values."""
    text, found = values_in(source, name)
    refuse_identifiers(name, len(found), found.total(), source.name)
    sides = read_sides(found, named, source.name, columns.unknown_values(name), may_lack_a_side=True)
    lists = {side: [text_literal(value) for value in found if value and sides[value] is side] for side in (True, False)}
    return text, {side: ", ".join(values) or "NULL" for side, values in lists.items()}


def known_number(source: Source, columns: Columns, name: str) -> str:
    return number_unless_unknown(source, source.column(name), columns.unknown_values(name))
