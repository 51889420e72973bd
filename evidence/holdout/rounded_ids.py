"""Long ids that are held or written as floating-point numbers, so that different applicants seem to be one."""

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.sources.base import Column, Source, number_literal
from fairpolicy.evidence.sources.numbers import EXACT_BELOW

# R's 1e+05 and Spark's 2.026030200001E12 have lost nothing.
_AS_IN_EXCEL = "([.,][0-9]+)?[eE][+](1[1-9]|[2-9][0-9])"  # 2.02603E+11, and pandas' 2.0260302e+17
_AS_IN_SPARK = "[.][0-9]+E(1[6-9]|[2-9][0-9])"  # 2.0260302E17
_AS_IN_SAS = "[.][0-9]{1,7}E1[2-5]"  # 2.0260302E12
_WHOLE_IN_SPARK = "[.][0-9]{8,}E1[2-5]"


def refuse_rounded_ids(source: Source, name: str, *, if_repeated: bool) -> None:
    """Within one table they do harm only `if_repeated`. To look up another table's rows, they always do."""
    column = source.column(name)

    def occurs(condition: str, *, twice: bool) -> bool:
        count = "COUNT(*)" + f" - COUNT(DISTINCT {column.sql})" * twice
        return bool(source.run(f"SELECT {count} FROM {source.relation} WHERE {condition}")[0][0])

    if column.type in EXACT_BELOW:
        limit = number_literal(EXACT_BELOW[column.type])
        rounded = f"ABS({column.sql}) >= {limit} AND NOT {source.is_blank(column.sql)}"
    elif column.holds == "text":
        rounded = _written(column, _AS_IN_EXCEL, _AS_IN_SPARK, _AS_IN_SAS)
    else:
        return
    is_harmful = occurs(rounded, twice=if_repeated)
    if is_harmful and column.holds == "text" and occurs(_written(column, _WHOLE_IN_SPARK), twice=False):
        # Spark writes an id that ends in five zeros just as SAS writes one that it has rounded.
        rounded = _written(column, _AS_IN_EXCEL, _AS_IN_SPARK)
        is_harmful = occurs(rounded, twice=if_repeated)
    if is_harmful:
        cause = (
            "its ids were kept as numbers and have lost their last digits, so different applicants would be taken for"
            " one. Export the column again, as text"
        )
        raise DataError(cause, source.name, place_of_id(source, name, rounded))


def _written(column: Column, *forms: str) -> str:
    return f"REGEXP_MATCHES({column.sql}, '^[1-9]({'|'.join(forms)})$')"


def place_of_id(source: Source, name: str, condition: str, turn: int = 1) -> str:
    """Of the first, second or a later row that meets a condition. A database's rows have no order, and so no place."""
    column = f"column {quoted(name)}"
    if source.is_remote:
        return column
    so_far = f"COUNT(CASE WHEN {condition} THEN 1 END) OVER (ROWS UNBOUNDED PRECEDING)"
    row, _ = source.first(f"SELECT {so_far} AS turn FROM {source.relation}", "turn", f"turn = {turn}")
    return f"{row}, {column}"
