"""Long ids that were kept as numbers and lost their last digits, so that different applicants seem to be one."""

from typing import Literal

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
    return f"REGEXP_MATCHES({id_text}, '^[0-9]{{15}}[{digits}]+([.]0+)?$')"


def may_be_cut_by_excel(id_text: str) -> str:
    """SQL for whether all the long ids end in zeros."""
    long, cut = (f"COUNT(CASE WHEN {_ends_in(id_text, it)} THEN 1 END)" for it in ("0-9", "0"))
    return f"CASE WHEN {cut} > 0 AND {cut} = {long} THEN 1 ELSE 0 END"


def refuse_rounded_ids(source: Source, name: str, *, if_repeated: bool) -> None:
    """Within one table they do harm only `if_repeated`. To look up another table's rows, they always do."""
    column = source.column(name)
    if rounded := _is_rounded(source, column):
        count = "COUNT(*)" + f" - COUNT(DISTINCT {column.sql})" * if_repeated
        if source.run(f"SELECT {count} FROM {source.relation} WHERE {rounded}")[0][0]:
            raise rounded_ids_error(source, name)


def refuse_ids_that_cannot_match(one: Source, other: Source, name: str) -> None:
    """For two tables that are to be joined. An id that is rounded finds no row, or another applicant's."""
    for source in (one, other):
        refuse_rounded_ids(source, name, if_repeated=False)
    first = _form_of_long_ids(one, name)
    if first and _form_of_long_ids(other, name) not in (None, first):
        raise rounded_ids_error(one if first == "cut" else other, name)


def _form_of_long_ids(source: Source, name: str) -> Literal["whole", "cut"] | None:
    """None where there are too few to tell."""
    text = f"CAST({source.column(name).sql} AS VARCHAR)"
    ids = f"SELECT TRIM({text}) AS id FROM {source.relation} WHERE LENGTH({text}) > 15"
    is_long, is_cut = _ends_in("id", "0-9"), _ends_in("id", "0")
    counts = f"COUNT(CASE WHEN {is_long} AND NOT {is_cut} THEN 1 END), COUNT(DISTINCT CASE WHEN {is_cut} THEN id END)"
    [(whole, cut)] = source.run(f"SELECT {counts} FROM ({ids}) AS ids")
    return "whole" if whole else "cut" if cut >= _FEWEST_CUT else None


def rounded_ids_error(source: Source, name: str) -> DataError:
    cause = (
        "its ids were kept as numbers and have lost their last digits, so different applicants would be taken for one."
        " Export the column again, as text"
    )
    return DataError(cause, source.name, f"column {quoted(name)}")
