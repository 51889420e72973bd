"""Making a stratified split, or describing one that a bank made itself."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import flag_key, is_blank, name_key
from fairpolicy.evidence.holdout.ids import fingerprint_ids, id_text, refuse_unusable_ids
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Source, identifier, text_literal
from fairpolicy.evidence.sources.in_process import Frame, InProcess
from fairpolicy.evidence.tally.bands import band_of
from fairpolicy.evidence.tally.model import GroupTally, amount, reading_order
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.evidence.tally.settings import require_unknown_read
from fairpolicy.schemas.columns import Columns, GroupColumn, Selection
from fairpolicy.schemas.evidence import DataIdentity
from fairpolicy.schemas.split import Headcount, Split, SplitSide


def split_columns(given: Columns) -> Columns:
    """Of all the settings, those that a split is made by. It counts rows, so weights play no part."""
    if not given.has_outcomes:
        raise SettingError("a split is stratified by outcome: give {@good_payer:COL=VALUE}")
    if given.count:
        raise SettingError("a split needs one row for each application, so it cannot be made with {@count}")
    require_unknown_read(given)
    kept = ("good_payer", "bad_payer", "groups", "group_probabilities", "unknown", "confirm_value", "decimal_mark")
    return Columns(**{name: getattr(given, name) for name in kept})


def open_applications(data: object, columns: Columns, id_column: str) -> Source:
    wanted = [id_column, *columns.names_read]
    source = open_source(data, wanted)
    source.require(wanted)
    refuse_unusable_ids(source, id_column)
    return source


def make_split(
    source: Source, columns: Columns, id_column: str, share: float, seed: int, training: Path, held_out: Path
) -> Split:
    """Writes the two sides. They depend on the rows and the seed, and not on the order of the rows.

    Rows are put in order of outcome, group and a seeded hash of the id, and are then dealt out evenly,
    so each combination of outcome and groups is held out in proportion, to within one row.
    """
    identity = source.identify()
    _count(source, columns)  # so that a bad value is reported at its place in the user's own file
    local = _in_this_process(source)
    fraction = Fraction(share).limit_denominator(10_000)
    kept = ", ".join(f"{each.sql} AS kept{index}" for index, each in enumerate(local.columns))
    named = ", ".join(
        f"kept{index} AS {identifier(each.name or f'column {index + 1}')}" for index, each in enumerate(local.columns)
    )
    id_sql = id_text(local.column(id_column))
    order = ", ".join([*_strata(local, columns), f"MD5('{seed}:' || {id_sql})", id_sql])
    local.run(
        f"CREATE TEMPORARY TABLE dealt AS SELECT {kept}, {id_sql} AS id, ROW_NUMBER() OVER (ORDER BY {order}) "
        f"* {fraction.numerator} % {fraction.denominator} < {fraction.numerator} AS held_out FROM {local.relation}"
    )
    if local.run("SELECT COUNT(DISTINCT held_out) FROM dealt")[0][0] < 2:
        raise DataError("has too few applications to split", source.name)
    # Values are written as they were read, and it is semicolons that tell a reader of decimal commas.
    layout = " (DELIMITER ';')" if source.marks.comma == "decimal" and training.suffix == ".csv" else ""
    for path, condition in ((training, "NOT held_out"), (held_out, "held_out")):
        rows = f"SELECT {named} FROM dealt WHERE {condition} ORDER BY LENGTH(id), id"
        local.run(f"COPY ({rows}) TO {text_literal(str(path.resolve()))}{layout}")
    local.run("DROP TABLE dealt")
    sides = [open_source(path, [id_column, *columns.names_read]) for path in (training, held_out)]
    for side in sides:
        side.marks = source.marks
    return _describe(*sides, columns=columns, id_column=id_column, seed=seed, whole=identity())


def describe_own_split(training: Source, held_out: Source, columns: Columns, id_column: str) -> Split:
    shared = len(_id_hashes(training, id_column) & _id_hashes(held_out, id_column))
    if shared:
        cause = f"{shared:,} of its ids are in {training.name} too. The two sides of a split must not overlap"
        raise DataError(cause, held_out.name, f"column {quoted(id_column)}")
    return _describe(training, held_out, columns=columns, id_column=id_column)


def _id_hashes(source: Source, id_column: str) -> set[str]:
    return {
        digest for (digest,) in source.run(f"SELECT MD5({id_text(source.column(id_column))}) FROM {source.relation}")
    }


def _in_this_process(source: Source) -> Source:
    if isinstance(source, InProcess):
        return source
    import pandas as pd

    # As the database itself writes them: Python's text for a JSON value, an array or bytes is of no use elsewhere.
    texts = ", ".join(f"CAST({each.sql} AS VARCHAR)" for each in source.columns)
    rows = source.run(f"SELECT {texts} FROM {source.relation}")
    local = Frame(pd.DataFrame(rows, columns=[each.name for each in source.columns], dtype="string"))
    local.name, local.marks = source.name, source.marks
    return local


def _strata(source: Source, columns: Columns) -> list[str]:
    """SQL to sort by, in which all spellings of one outcome or group are equal."""

    def ranked(name: str, key: Callable[[str], str]) -> str:
        text = f"COALESCE(CAST({source.column(name).sql} AS VARCHAR), '')"
        keys = {value: key(value) for (value,) in source.run(f"SELECT DISTINCT {text} FROM {source.relation}")}
        ranks = {each: rank for rank, each in enumerate(sorted(set(keys.values())))}
        return f"CASE {text} {' '.join(f'WHEN {text_literal(value)} THEN {ranks[keys[value]]}' for value in keys)} END"

    def of_group(part: GroupColumn) -> str:
        unknown = columns.unknown_values(part.column)
        if not part.edges:
            return ranked(part.column, lambda value: "" if name_key(value) in unknown else name_key(value))
        return band_of(source, part, unknown)

    def likeliest(proxy: Selection) -> str:
        chances = [source.number(source.column(name)) for name in proxy.values]
        cases = " ".join(f"WHEN {chance} THEN {index}" for index, chance in enumerate(chances))
        return f"CASE GREATEST({', '.join(chances)}) {cases} END"

    outcome = columns.outcome_column or ""
    parts = dict.fromkeys(part for grouping in columns.groupings for part in grouping.parts)
    by_outcome = ranked(outcome, lambda value: "" if is_blank(value) else flag_key(value))
    return [by_outcome, *map(of_group, parts), *map(likeliest, columns.proxies)]


def _count(source: Source, columns: Columns, among: int = 0) -> tuple[Headcount, dict[str, dict[str, Headcount]]]:
    def headcount(tally: GroupTally) -> Headcount:
        return Headcount(rows=amount(tally.rows()), good=amount(tally.rows("good")), bad=amount(tally.rows("bad")))

    tally = count_applications(source, columns, among=among)
    return headcount(tally.overall), {
        attribute: {name: headcount(groups[name]) for name in sorted(filter(None, groups), key=reading_order)}
        for attribute, groups in tally.attributes.items()
    }


def _describe(
    *sources: Source, columns: Columns, id_column: str, seed: int | None = None, whole: DataIdentity | None = None
) -> Split:
    rows = sum(each.run(f"SELECT COUNT(*) FROM {each.relation}")[0][0] for each in sources)

    def side(source: Source) -> SplitSide:
        identity = source.identify()
        counts, groups = _count(source, columns, rows)
        return SplitSide(data=identity(), ids_sha256=fingerprint_ids(source, id_column), counts=counts, groups=groups)

    training, held_out = map(side, sources)
    return Split(
        format="fairpolicy-split",
        format_version=1,
        seed=seed,
        source=whole,
        id_column=id_column,
        columns=columns,
        training=training,
        held_out=held_out,
    )
