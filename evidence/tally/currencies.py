"""Sums of money in several currencies, which can be neither added up nor put in the same bands."""

from collections.abc import Sequence

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.sources.numbers import CURRENCIES
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import TallyRow
from fairpolicy.evidence.tally.row_values import RowValues
from fairpolicy.evidence.tally.selection import NOT_SELECTED


def refuse_currencies_in_tally(source: Source, query: TallyQuery, rows: Sequence[TallyRow]) -> None:
    """`rows` have the extremes of each column's currency, so a column with only one costs no further query."""
    for name, alias in query.currencies.items():
        if len({end for row in rows for end in query.extremes(alias, row)} - {None}) > 1:
            refuse_mixed_currencies(source, query, name)


def refuse_mixed_currencies(source: Source, query: RowValues, name: str) -> None:
    """Among the rows that are selected."""
    currency = query.currency(name)
    selected = f"COALESCE({query.state}, 0) <> {NOT_SELECTED}" if query.state else "TRUE"
    ends = f"SELECT MIN({currency}), MAX({currency}) FROM ({query.rows}) AS source_rows WHERE {selected}"
    lowest, highest = source.run(ends)[0]
    if lowest == highest:
        return
    usual = source.first(query.rows, currency, f"{selected} AND {currency} IS NOT NULL")[1]
    place, other = source.first(query.rows, currency, f"{selected} AND {currency} <> {usual}")
    cause = Message(
        "is in {other}, but an earlier value is in {usual}."
        " Convert the column to one currency, or choose the rows of one with {@where}",
        other=CURRENCIES[other],
        usual=CURRENCIES[usual],
    )
    raise DataError(cause, source.name, f"{place}, column {quoted(name)}")
