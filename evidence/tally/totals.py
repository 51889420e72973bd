"""Rows that add up other rows, in a table of counts. They would count their applicants twice."""

from collections import Counter
from collections.abc import Iterable

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import column_key, name_key
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.labels import TOTALS
from fairpolicy.evidence.tally.model import GroupTally, Tally
from fairpolicy.schemas.columns import Columns

_MOST_OTHER_COLUMNS = 50


def total_error(name: str, column: str, file: str, place: str | None = None) -> DataError:
    cause = (
        "{name!q} looks like a row of totals, which would count its applicants twice."
        " Remove it or, if it is real, give {@confirm_value:{column}={name}}"
    )
    where = ", ".join(filter(None, (place, f"column {quoted(column)}")))
    return DataError(Message(cause, name=name, column=column), file, where)


def refuse_totals_in_other_columns(source: Source, columns: Columns) -> None:
    """Such as a product called Total, where nothing reads the product."""
    read = set(map(column_key, columns.names_read))
    others = [each for each in source.columns if column_key(each.name) not in read][:_MOST_OTHER_COLUMNS]
    named = {
        column: f"{column.sql} IS NOT NULL AND {source.is_one_of(column.sql, words)}"
        for column in others
        if (words := TOTALS - columns.confirmed_values(column.name))
    }
    if not named:
        return
    counts = "".join(f", COUNT(CASE WHEN {each} THEN 1 END)" for each in named.values())
    rows, *totals = source.run(f"SELECT COUNT(*){counts} FROM {source.relation}")[0]
    for (column, condition), found in zip(named.items(), totals, strict=True):
        if 0 < found < rows:
            place, name = source.first(f"SELECT * FROM {source.relation}", column.sql, condition)
            raise total_error(str(name).strip(), column.name, source.name, place)


def refuse_groups_that_add_up(tally: Tally, columns: Columns, file: str) -> None:
    """Whatever such a group is called, or if it is blank."""
    for grouping in (each for each in columns.groupings if len(each.parts) == 1):
        groups, column = tally.attributes[grouping.name], grouping.parts[0].column
        for name, group in groups.items() if len(groups) > 2 else ():
            own = _rows([group])
            is_confirmed = name_key(name or "blank") in columns.confirmed_values(column)
            # Round figures can add up by design, but then every group has them in the same proportions.
            if len(own) > 1 and own + own == _rows(groups.values()) and not is_confirmed and _differ(groups.values()):
                raise total_error(name or "blank", column, file)


def _rows(groups: Iterable[GroupTally]) -> Counter[tuple[str, str]]:
    rows: Counter[tuple[str, str]] = Counter()
    for slot, sums in (each for group in groups for each in group.items()):
        rows[slot.decision, slot.outcome] += sums.rows
    return rows


def _differ(groups: Iterable[GroupTally]) -> bool:
    tables = [_rows([each]) for each in groups]
    return len({tuple(round(it[kind] / (it.total() or 1), 9) for kind in sorted(it)) for it in tables}) > 1
