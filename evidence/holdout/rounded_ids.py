"""Long ids that were kept as numbers and lost their last digits, so that different applicants seem to be one."""

from collections.abc import Mapping

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.sources.base import Column, Source, number_literal
from fairpolicy.evidence.sources.numbers import EXACT_BELOW

# Excel writes 2.02603E+11, pandas 2.0260302e+17 and Spark 2.0260302E17. R's 1e+05 has lost nothing.
_WITH_EXPONENT = "^[1-9](([.,][0-9]+)?[eE][+](1[1-9]|[2-9][0-9])|[.][0-9]+E(1[6-9]|[2-9][0-9]))$"
_FEWEST_CUT = 10
"""One long id in ten may end in a zero by chance."""


def _is_rounded(source: Source, column: Column) -> str | None:
    """SQL for whether an id has lost digits. None where the column's type keeps them all."""
    if column.type in EXACT_BELOW:
        return f"ABS({column.sql}) >= {number_literal(EXACT_BELOW[column.type])} AND NOT {source.is_blank(column.sql)}"
    return f"REGEXP_MATCHES({column.sql}, '{_WITH_EXPONENT}')" if column.holds == "text" else None


def _ends_in(id_text: str, digits: str) -> str:
    """SQL for whether an id has 16 digits or more, and only these after the fifteenth. Excel puts zeros there."""
    return f"REGEXP_MATCHES({id_text}, '^[0-9]{{15}}[{digits}]+$')"


def may_be_cut_by_excel(id_text: str) -> str:
    """SQL for whether all the long ids end in zeros."""
    long, cut = (f"COUNT(CASE WHEN {_ends_in(id_text, it)} THEN 1 END)" for it in ("0-9", "0"))
    return f"CASE WHEN {cut} > 0 AND {cut} = {long} THEN 1 ELSE 0 END"


def refuse_ids_that_cannot_match(name: str, sources: Mapping[Source, str]) -> None:
    """For tables that are to be joined, each with the SQL for its id. Rounded, an id finds no row, or another's."""
    for source in sources:
        refuse_rounded_ids(source, name, if_repeated=False)
    is_cut: dict[Source, bool] = {}
    for source, id_text in sources.items():
        long = f"SELECT id FROM (SELECT {id_text} AS id FROM {source.relation}) AS ids WHERE {_ends_in('id', '0-9')}"
        if source.run(f"{long} AND NOT {_ends_in('id', '0')} LIMIT 1"):
            is_cut[source] = False
        elif len(source.run(f"SELECT DISTINCT id FROM ({long}) AS cut LIMIT {_FEWEST_CUT}")) == _FEWEST_CUT:
            is_cut[source] = True
        else:
            return
    if len(set(is_cut.values())) > 1:
        raise rounded_ids_error(next(filter(is_cut.get, is_cut)), name)


def refuse_rounded_ids(source: Source, name: str, *, if_repeated: bool) -> None:
    """Within one table they do harm only `if_repeated`. To look up another table's rows, they always do."""
    column = source.column(name)
    if rounded := _is_rounded(source, column):
        count = "COUNT(*)" + f" - COUNT(DISTINCT {column.sql})" * if_repeated
        if source.run(f"SELECT {count} FROM {source.relation} WHERE {rounded}")[0][0]:
            raise rounded_ids_error(source, name)


def rounded_ids_error(source: Source, name: str) -> DataError:
    cause = (
        "its ids were kept as numbers and have lost their last digits, so different applicants would be taken for one."
        " Export the column again, as text"
    )
    return DataError(cause, source.name, f"column {quoted(name)}")
