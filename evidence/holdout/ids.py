"""Applications' ids, compared without being kept."""

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.evidence.sources.fingerprint import Fingerprint


def id_text(column: Column) -> str:
    """SQL for an id. A trip through a spreadsheet or pandas turns 007 into 7 or 7.0, so these are one id."""
    text = f"TRIM(CAST({column.sql} AS VARCHAR))"
    whole = f"REGEXP_EXTRACT({text}, '^0*([0-9]+)([.]0+)?$', 1)"
    return f"COALESCE(NULLIF({whole}, ''), {text})"


def fingerprint_ids(source: Source, id_column: str, *, once: bool = False) -> str:
    """A hash of the ids that is the same in any order. With `once`, an id that is repeated counts once."""
    ids = f"SELECT {'DISTINCT ' * once}{id_text(source.column(id_column))} AS id FROM {source.relation}"
    return Fingerprint(source, [Column("id", "id", "text")]).of(f"({ids}) AS ids")


def refuse_unusable_ids(source: Source, id_column: str) -> None:
    """An id that is blank or repeated could put one application on both sides."""
    ids = f"SELECT {id_text(source.column(id_column))} AS id FROM {source.relation}"
    blank = source.is_blank("id")
    counts = f"COUNT(*), COUNT(DISTINCT id), SUM(CASE WHEN {blank} THEN 1 ELSE 0 END)"
    rows, distinct, blanks = source.run(f"SELECT {counts} FROM ({ids}) AS ids")[0]
    if blanks and source.drop_empty_rows():
        refuse_unusable_ids(source, id_column)
    elif blanks:
        place, _ = source.first(ids, "id", blank)
        raise DataError("the id is blank", source.name, f"{place}, column {quoted(id_column)}")
    elif distinct < rows:
        numbered = f"SELECT id, ROW_NUMBER() OVER () AS position FROM ({ids}) AS ids"
        turns = f"SELECT position, ROW_NUMBER() OVER (PARTITION BY id ORDER BY position) AS turn FROM ({numbered}) AS n"
        place = source.place_of_row(source.run(f"SELECT MIN(position) FROM ({turns}) AS turns WHERE turn = 2")[0][0])
        cause = f"this id is repeated ({rows - distinct:,} repeats in all). Each application needs an id of its own"
        raise DataError(cause, source.name, f"{place}, column {quoted(id_column)}")
