"""Long ids that were kept as numbers and lost their last digits, so that different applicants seem to be one."""

from typing import Literal

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.sources.base import Column, Source, number_literal, text_literal
from fairpolicy.evidence.sources.numbers import EXACT_BELOW

# R's 1e+05 and Spark's 2.026030200001E12 have lost nothing.
_EXPONENTS = (
    "([.,][0-9]+)?[eE][+](1[1-9]|[2-9][0-9])",  # Excel's 2.02603E+11 and pandas' 2.0260302e+17
    "[.][0-9]+E(1[6-9]|[2-9][0-9])",  # Spark's 2.0260302E17
    "[.][0-9]{1,7}E1[2-5]",  # SAS's 2.0260302E12
)
_WITH_EXPONENT = f"^[1-9]({'|'.join(_EXPONENTS)})$"
_FEWEST_CUT = 10
"""Up to one long id in four looks cut by chance."""
_FEWEST_CUT_ROWS = 100
"""Where other ids are whole."""
_MIXED_CUT_IDS_AT_MOST = 0.1
"""Of those that are repeated."""


def _is_rounded(source: Source, column: Column) -> str | None:
    """SQL for whether an id has lost digits. None where the column's type keeps them all."""
    if column.type in EXACT_BELOW:
        return f"ABS({column.sql}) >= {number_literal(EXACT_BELOW[column.type])} AND NOT {source.is_blank(column.sql)}"
    return f"REGEXP_MATCHES({column.sql}, '{_WITH_EXPONENT}')" if column.holds == "text" else None


def _matches(id_text: str, pattern: str) -> str:
    return f"REGEXP_MATCHES({id_text}, '^0*[1-9][0-9]{{14}}({pattern})([.]0+)?$')"


def _is_long(id_text: str) -> str:
    return _matches(id_text, "[0-9]+")


def _may_be_cut(id_text: str) -> str:
    """Excel puts zeros after the fifteenth digit. A longer id that has been a double is a multiple of four."""
    return _matches(id_text, "0+|[0-9]*([02468][048]|[13579][26])")


def are_cut() -> str:
    """SQL for whether ids that look whole have lost digits and merged applicants, in a table or in one of its files.

    Each row is an `fp_id`, the `times` that it occurs, and whether it is `mixed`: of several groups or bands.
    """
    is_cut = _may_be_cut("fp_id")
    repeated, mixed = (f"COUNT(CASE WHEN {it} AND {is_cut} THEN 1 END)" for it in ("times > 1", "mixed"))
    whole = f"COUNT(CASE WHEN {_is_long('fp_id')} AND NOT {is_cut} THEN 1 END)"
    cut_rows, all_rows = (f"SUM(CASE WHEN {it} THEN times ELSE 0 END)" for it in (f"mixed AND {is_cut}", "mixed"))
    is_no_chance = f"{whole} = 0 OR ({cut_rows} >= {_FEWEST_CUT_ROWS} AND 2 * {cut_rows} > {all_rows})"
    return f"CASE WHEN {mixed} > {repeated} * {_MIXED_CUT_IDS_AT_MOST} AND ({is_no_chance}) THEN 1 ELSE 0 END"


def cut_ids_error(source: Source, name: str, id_text: str, ids: str) -> DataError:
    """`ids` has the rows for `are_cut`. The id with the most rows shows which file it was."""
    cut = f"SELECT fp_id FROM ({ids}) AS ids WHERE mixed AND {_may_be_cut('fp_id')}"
    [(worst,)] = source.run(f"{cut} ORDER BY times DESC, fp_id LIMIT 1")
    # Its first row may be in a good file, and own the id.
    return _error(source, name, f"{id_text} = {text_literal(worst)}", turn=2)


def refuse_rounded_ids(source: Source, name: str, *, if_repeated: bool) -> None:
    """Within one table they do harm only `if_repeated`. To look up another table's rows, they always do."""
    column = source.column(name)
    if rounded := _is_rounded(source, column):
        count = "COUNT(*)" + f" - COUNT(DISTINCT {column.sql})" * if_repeated
        if source.run(f"SELECT {count} FROM {source.relation} WHERE {rounded}")[0][0]:
            raise _error(source, name, rounded)


def refuse_ids_that_cannot_match(one: Source, other: Source, name: str) -> None:
    """For two tables that are to be joined. An id that is rounded finds no row, or another applicant's."""
    for source in (one, other):
        refuse_rounded_ids(source, name, if_repeated=False)
    first = _form_of_long_ids(one, name)
    if first and _form_of_long_ids(other, name) not in (None, first):
        raise _error(one if first == "cut" else other, name)


def _form_of_long_ids(source: Source, name: str) -> Literal["whole", "cut"] | None:
    """None where it cannot be told, as of ids that mostly end in zeros by design."""
    text = f"CAST({source.column(name).sql} AS VARCHAR)"
    ids = f"SELECT TRIM({text}) AS id FROM {source.relation} WHERE LENGTH({text}) > 15"
    is_cut = _may_be_cut("id")
    counts = f"COUNT(*), COUNT(CASE WHEN {is_cut} THEN 1 END), COUNT(DISTINCT CASE WHEN {is_cut} THEN id END)"
    [(long, cut, different)] = source.run(f"SELECT {counts} FROM ({ids}) AS ids WHERE {_is_long('id')}")
    return "whole" if 2 * cut < long else "cut" if cut == long and different >= _FEWEST_CUT else None


def _error(source: Source, name: str, is_example: str | None = None, turn: int = 1) -> DataError:
    place = f"column {quoted(name)}"
    if is_example and not source.is_remote:
        so_far = f"COUNT(CASE WHEN {is_example} THEN 1 END) OVER (ROWS UNBOUNDED PRECEDING)"
        row, _ = source.first(f"SELECT {so_far} AS turn FROM {source.relation}", "turn", f"turn = {turn}")
        place = f"{row}, {place}"
    cause = (
        "its ids were kept as numbers and have lost their last digits, so different applicants would be taken for one."
        " Export the column again, as text"
    )
    return DataError(cause, source.name, place)
