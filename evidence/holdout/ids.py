"""Applications' ids, compared without being kept."""

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.holdout.cut_ids import refuse_cut_repeats
from fairpolicy.evidence.holdout.rounded_ids import refuse_rounded_ids
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.evidence.sources.fingerprint import Fingerprint, fingerprint_of, of_numbers, total_of
from fairpolicy.schemas.columns import Columns


def id_text(column: Column) -> str:
    """SQL for an id. A trip through a spreadsheet or pandas turns 007 into 7 or 7.0, so these are one id."""
    written = f"CAST({column.sql} AS VARCHAR)"
    text = f"TRIM({written})"
    whole = f"REGEXP_EXTRACT({text}, '^0*([0-9]+)([.]0+)?$', 1)"
    # Most ids are spared the pattern, which is slow.
    may_change = f"{text} LIKE '0%' OR {written} LIKE '%.%'"
    return f"CASE WHEN {may_change} THEN COALESCE(NULLIF({whole}, ''), {text}) ELSE {text} END"


def fingerprint_ids(source: Source, id_column: str, *, once: bool = False) -> str:
    """A hash of the ids that is the same in any order. With `once`, an id that is repeated counts once."""
    ids = f"SELECT {'DISTINCT ' * once}{id_text(source.column(id_column))} AS id FROM {source.relation}"
    return fingerprint_id_texts(source, f"({ids})")


def fingerprint_id_texts(source: Source, rows: str) -> str:
    """Of rows that have the `id_text` as their column `id`."""
    # Row by row: to group by id first, as `Fingerprint.of` would, saves nothing.
    total = total_of(["id"], of_numbers(Fingerprint(source, []).state))
    [(count, summed)] = source.run(f"SELECT COUNT(*), {total} FROM {rows} AS ids")
    return fingerprint_of(count, int(summed or 0))


def blanks_and_repeats(source: Source, ids: str) -> tuple[int, int]:
    """`ids` is a query for the `id_text`, as `id`."""
    counts = f"SUM(CASE WHEN {source.is_blank('id')} THEN 1 ELSE 0 END), COUNT(*) - COUNT(DISTINCT id)"
    [(blanks, repeats)] = source.run(f"SELECT {counts} FROM ({ids}) AS ids")
    return blanks or 0, repeats


def refuse_unusable_ids(source: Source, columns: Columns, id_column: str) -> None:
    """An id that is blank or repeated could put one application on both sides."""
    id_sql = id_text(source.column(id_column))
    ids = f"SELECT {id_sql} AS id FROM {source.relation}"
    blanks, repeats = blanks_and_repeats(source, ids)
    if blanks and source.drop_empty_rows():
        refuse_unusable_ids(source, columns, id_column)
    elif blanks:
        place, _ = source.first(ids, "id", source.is_blank("id"))
        raise DataError("the id is blank", source.name, f"{place}, column {quoted(id_column)}")
    elif repeats:
        refuse_rounded_ids(source, id_column, if_repeated=True)
        refuse_cut_repeats(source, columns, id_column, id_sql)
        numbered = f"SELECT id, ROW_NUMBER() OVER () AS position FROM ({ids}) AS ids"
        turns = f"SELECT position, ROW_NUMBER() OVER (PARTITION BY id ORDER BY position) AS turn FROM ({numbered}) AS n"
        place = source.place_of_row(source.run(f"SELECT MIN(position) FROM ({turns}) AS turns WHERE turn = 2")[0][0])
        cause = Message(
            "this id is repeated ({count:#repeat|repeats} in all). Each application needs an id of its own",
            count=repeats,
        )
        raise DataError(cause, source.name, f"{place}, column {quoted(id_column)}")
