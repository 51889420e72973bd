"""Making a stratified split, or describing one that a bank made itself."""

from pathlib import Path

from fairpolicy.core.errors import DataError, InputError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.holdout.dealing import HELD_OUT, TRAINING, RowsInMemory
from fairpolicy.evidence.holdout.ids import (
    blanks_and_repeats,
    fingerprint_id_texts,
    fingerprint_ids,
    id_text,
    refuse_unusable_ids,
)
from fairpolicy.evidence.holdout.strata import stratum_keys
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.model import GroupTally, amount, reading_order
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.evidence.tally.settings import require_unknown_read
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.split import Headcount, Split, SplitSide


def split_columns(given: Columns) -> Columns:
    """Of all the settings, those that a split is made by. It counts rows, so weights play no part."""
    if not given.has_outcomes:
        raise SettingError("a split is stratified by outcome: give {@good_payer:COL=VALUE}")
    if given.count:
        raise SettingError("a split needs one row for each application, so it cannot be made with {@count}")
    require_unknown_read(given)
    kept = ("good_payer", "bad_payer", "groups", "group_probabilities", "unknown", "confirm_value", "decimal_mark")
    return Columns(**{name: getattr(given, name) for name in (*kept, "column_names")})


def open_applications(data: object, columns: Columns, id_column: str) -> Source:
    wanted = [id_column, *columns.names_read]
    source = open_source(data, wanted, columns.column_names)
    source.require(wanted)
    return source


def make_split(
    source: Source, columns: Columns, id_column: str, share: float, seed: int, training: Path, held_out: Path
) -> Split:
    """Writes the two sides, stratified by outcome and groups. They depend on the rows and the seed alone."""
    identity = source.identify()
    source.use_decimal_mark(columns.decimal_mark)
    rows = RowsInMemory(source, id_column)
    if not _is_usable(rows, columns):
        # Only the source can name the place of a bad value, or find that it is in a row that holds no application.
        refuse_unusable_ids(source, columns, id_column)
        count_applications(source, columns)
        rows = RowsInMemory(source, id_column)
    rows.deal(stratum_keys(rows, columns), share, seed)

    def write(side: str, path: Path) -> SplitSide:
        rows.write(side, path)
        written = open_applications(path, columns, id_column)
        written.marks = source.marks
        return _describe(written, columns, fingerprint_id_texts(rows, side), rows.count)

    sides = write(TRAINING, training), write(HELD_OUT, held_out)
    return _manifest(*sides, columns, id_column).but(seed=seed, source=identity())


def _is_usable(rows: RowsInMemory, columns: Columns) -> bool:
    try:
        count_applications(rows, columns)
    except InputError:
        return False
    return not any(blanks_and_repeats(rows, f"SELECT id FROM {rows.relation}"))


def describe_own_split(training: Source, held_out: Source, columns: Columns, id_column: str) -> Split:
    sources = training, held_out
    for each in sources:
        refuse_unusable_ids(each, columns, id_column)
    shared = len(_id_hashes(training, id_column) & _id_hashes(held_out, id_column))
    if shared:
        cause = f"{shared:,} of its ids are in {training.name} too. The two sides of a split must not overlap"
        raise DataError(cause, held_out.name, f"column {quoted(id_column)}")
    rows = sum(each.run(f"SELECT COUNT(*) FROM {each.relation}")[0][0] for each in sources)
    first, second = (_describe(each, columns, fingerprint_ids(each, id_column), rows) for each in sources)
    return _manifest(first, second, columns, id_column)


def _id_hashes(source: Source, id_column: str) -> set[str]:
    return {
        digest for (digest,) in source.run(f"SELECT MD5({id_text(source.column(id_column))}) FROM {source.relation}")
    }


def _describe(side: Source, columns: Columns, ids_sha256: str, rows_in_all: int) -> SplitSide:
    def headcount(tally: GroupTally) -> Headcount:
        return Headcount(rows=amount(tally.rows()), good=amount(tally.rows("good")), bad=amount(tally.rows("bad")))

    identity = side.identify()
    tally = count_applications(side, columns, among=rows_in_all)
    groups = {
        attribute: {name: headcount(named[name]) for name in sorted(filter(None, named), key=reading_order)}
        for attribute, named in tally.attributes.items()
    }
    return SplitSide(data=identity(), ids_sha256=ids_sha256, counts=headcount(tally.overall), groups=groups)


def _manifest(training: SplitSide, held_out: SplitSide, columns: Columns, id_column: str) -> Split:
    return Split(
        format="fairpolicy-split",
        format_version=1,
        id_column=id_column,
        columns=columns,
        training=training,
        held_out=held_out,
    )
