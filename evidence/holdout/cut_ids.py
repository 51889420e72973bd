"""Long ids that lost their last digits as numbers, and were then written out in full, so that they look whole.

Excel puts zeros after the fifteenth digit. A double keeps 53 bits, and JavaScript writes it with 17 digits at most, and
then zeros. An id is "round" if such a cut leaves it as it is. Every id that was cut is round, but so are some good
ones, and only their share can tell the two apart.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.holdout.rounded_ids import place_of_id
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.bands import band_of
from fairpolicy.schemas.columns import Columns, GroupColumn

_CONFIRMED = "whole"
_FEWEST_ROWS = 100
_NEARLY_ALL = 0.75
"""By chance, at most half of all ids are round."""
_FEWEST_REPEATS = 10
"""Fewer may well be joint applicants."""

_MIXED_IDS_AT_MOST = 0.002
"""Fewer may well be slips in the groups."""

_LOST = (
    "its ids seem to have been kept as numbers and to have lost their last digits, so different applicants would be"
    " taken for one."
)
_CONFIRM = "give {@confirm_value:{name}={word}}"

# SQL for what each kind of cut makes of `fp_id`.
_BY_EXCEL = "RPAD(SUBSTRING(fp_id, 1, 15), CAST(LENGTH(fp_id) AS INTEGER), '0')"
_FITS = f"(LENGTH(fp_id) BETWEEN 17 AND 27 OR (LENGTH(fp_id) = 16 AND fp_id > '{2**53}'))"
# Only a 64-bit integer takes all a double's digits in every engine. Dividing by a power of two to fit it loses none.
_SCALE = "POWER(8, GREATEST(LENGTH(fp_id) - 18, 0))"
_DOUBLE = f"(CAST(CAST(CAST(fp_id AS DOUBLE) / {_SCALE} AS BIGINT) AS DECIMAL(19, 0)) * CAST({_SCALE} AS BIGINT))"
_BY_DOUBLE = f"CASE WHEN {_FITS} THEN CAST({_DOUBLE} AS VARCHAR) END"


def _to_digits(digits: int) -> str:
    """The double, rounded. Its own text would not do: Spark writes more digits than JavaScript."""
    unit = f"CAST(POWER(10, GREATEST(LENGTH(fp_id) - {digits}, 0)) AS BIGINT)"
    raised = f"({_DOUBLE} + CAST(FLOOR({unit} / 2) AS BIGINT))"
    return f"CAST({raised} - {raised} % {unit} AS VARCHAR)"


_ARE_16_ENOUGH = f"CAST({_to_digits(16)} AS DOUBLE) = CAST(fp_id AS DOUBLE)"
_SHORTEST = f"CASE WHEN {_ARE_16_ENOUGH} THEN {_to_digits(16)} ELSE {_to_digits(17)} END"
_BY_JAVASCRIPT = f"CASE WHEN {_FITS} THEN {_SHORTEST} END"
# To JavaScript, nearly all good ids with zeros after the sixteenth digit are round. But it would have written a
# seventeenth here and there, unless the doubles are so far apart that sixteen digits always do.
_ARE_16_TOO_FINE = "CAST(fp_id AS DOUBLE) + POWER(10, LENGTH(fp_id) - 16) / 2 = CAST(fp_id AS DOUBLE)"
_SUITS_JAVASCRIPT = f"CASE WHEN {_FITS} THEN SUBSTRING(fp_id, 17, 1) > '0' OR {_ARE_16_TOO_FINE} END"
_CUTS = _BY_EXCEL, _BY_DOUBLE, _BY_JAVASCRIPT


class _Share(NamedTuple):
    round: int
    of: int

    @property
    def value(self) -> float:
        return self.round / self.of if self.of else 0

    def is_far_above(self, usual: "_Share", draws: int, fewest: int = _FEWEST_ROWS) -> bool:
        """By more than five points and five standard errors. `draws` counts what is independent of the rest."""
        if (self.value - usual.value) * self.of < fewest:
            return False
        return self.value - usual.value > 0.05 + 5 * sqrt(usual.value * (1 - usual.value) / draws)


class _Ids(NamedTuple):
    """Some of a table's long ids."""

    ids: int
    repeated: int
    repeats: int
    """The rows beyond each id's first."""
    mixed: int
    """The ids whose rows differ in a group. The further rows that an applicant's outcomes add do not make these."""


def refuse_cut_repeats(source: Source, columns: Columns, name: str, id_sql: str) -> None:
    """Where only some ids were cut, the repeats are mostly round. Where all were, only the groups can show it."""
    if _CONFIRMED in columns.confirmed_values(name):
        return
    rows = _long_ids(source, name, id_sql)
    is_mixed = differs_in(fixed_groups(source, columns))
    ids = f"SELECT fp_id, COUNT(*) AS times, {is_mixed} AS is_mixed FROM ({rows}) AS long_ids GROUP BY fp_id"
    marks = ", ".join(f"fp_id = {cut} AS round{number}" for number, cut in enumerate(_CUTS))
    marked = f"(SELECT *, {marks} FROM ({ids}) AS ids) AS marked"
    counts = "COUNT(*), COUNT(CASE WHEN times > 1 THEN 1 END), SUM(times - 1), COUNT(CASE WHEN is_mixed THEN 1 END)"
    kinds = f"{_SUITS_JAVASCRIPT}, round0, round1, round2"
    found = source.run(f"SELECT {kinds}, {counts} FROM {marked} GROUP BY 1, 2, 3, 4")
    every = _added([row[4:] for row in found])
    if not every.repeated:
        return
    suits_javascript = any(row[0] for row in found)
    for number, cut in enumerate(_CUTS):
        rounds = _added([row[4:] for row in found if row[1 + number]])
        usual = _Share(rounds.ids, every.ids)
        may_all_be_cut = usual.value > _NEARLY_ALL and (suits_javascript or cut != _BY_JAVASCRIPT)
        if (
            _Share(rounds.repeats, every.repeats).is_far_above(usual, every.repeated)
            or _Share(rounds.mixed, every.mixed).is_far_above(usual, every.mixed, _FEWEST_REPEATS)
            or (may_all_be_cut and rounds.mixed >= max(_FEWEST_REPEATS, rounds.ids * _MIXED_IDS_AT_MOST))
            or (may_all_be_cut and rounds.repeats >= _FEWEST_REPEATS and _are_strangers(source, columns, id_sql))
        ):
            worst = f"SELECT fp_id FROM {marked} WHERE round{number} ORDER BY times DESC, 1 LIMIT 1"
            # Its first row may be in a good file, and own the id.
            place = place_of_id(source, name, f"{id_sql} = ({worst})", turn=2)
            cause = f"{_LOST} Export the column again, as text. If it has all its digits, {_CONFIRM}"
            raise DataError(Message(cause, name=name, word=_CONFIRMED), source.name, place)


def _added(counts: Sequence[Sequence[int]]) -> _Ids:
    return _Ids(*(sum(int(each[place]) for each in counts) for place in range(len(_Ids._fields))))


def _are_strangers(source: Source, columns: Columns, id_sql: str) -> bool:
    """Whether the rows of one id differ in their groups at least a third as often as any two rows do."""
    groups = [_group_of(source, columns, part) for each in columns.groupings for part in each.parts]
    if not groups:
        return False
    sizes = [size for (size,) in source.run(f"SELECT COUNT(*) FROM {source.relation} GROUP BY {', '.join(groups)}")]
    by_chance = 1 - sum((size / sum(sizes)) ** 2 for size in sizes)
    differ = differs_in(groups)
    repeated = f"SELECT {differ} AS differs FROM {source.relation} GROUP BY {id_sql} HAVING COUNT({id_sql}) > 1"
    [(count, mixed)] = source.run(f"SELECT COUNT(*), COUNT(CASE WHEN differs THEN 1 END) FROM ({repeated}) AS ids")
    return bool(mixed > count * by_chance / 3)


def differs_in(groups: Sequence[str]) -> str:
    """SQL for whether the rows of one id are in different groups."""
    return " OR ".join(f"MIN({each}) <> MAX({each})" for each in groups) or "FALSE"


def fixed_groups(source: Source, columns: Columns) -> list[str]:
    """Not bands: an age may move on between an application and its outcome."""
    return [_group_of(source, columns, part) for each in columns.groupings for part in each.parts if not part.edges]


def _group_of(source: Source, columns: Columns, part: GroupColumn) -> str:
    """SQL by which two rows' groups can be compared. It is NULL where a row has none."""
    if part.edges:
        return band_of(source, part, columns.unknown_values(part.column))
    sql = source.column(part.column).sql
    return f"CASE WHEN NOT {source.is_blank(sql)} THEN LOWER(TRIM(CAST({sql} AS VARCHAR))) END"


def refuse_cut_side(sides: Sequence[tuple[Source, str]], columns: Columns, name: str) -> None:
    """For two tables that are to be joined, each with SQL for its id. Both must be in one engine.

    Among the ids that a cut would make alike, the two have about the same share of round ones, unless one was cut.
    """
    first, _ = sides[0]
    rows = [_long_ids(source, name, id_sql) for source, id_sql in sides]
    if _CONFIRMED in columns.confirmed_values(name) or not first.run(f"{rows[0]} LIMIT 1"):
        return
    both = " UNION ALL ".join(f"SELECT fp_id, {side} AS side FROM ({it}) AS long_ids" for side, it in enumerate(rows))
    for cuts in (_BY_EXCEL, _BY_DOUBLE), (_BY_JAVASCRIPT,):
        suspects = [each for cut in cuts for each in _rounder_sides(first, both, cut)]
        if suspects:
            # Good ids that are round by design may be rounder than cut ones, so the likelier side is not certain.
            _, side = max(suspects)
            likelier, other = sides[side][0].name, sides[1 - side][0].name
            cause = (
                f"{_LOST} If they are whole, those of {{other}} seem to be cut. Export the column again, as text."
                f" If both have all their digits, {_CONFIRM}"
            )
            raise DataError(Message(cause, other=other, name=name, word=_CONFIRMED), likelier, f"column {quoted(name)}")


def _rounder_sides(engine: Source, both: str, cut: str) -> list[tuple[float, int]]:
    """The share of round ids and the number of a side, if that share is far above the other's."""
    counts = ", ".join(
        f"COUNT(CASE WHEN side = {it} AND fp_id = cut THEN 1 END) AS round{it},"
        f" COUNT(CASE WHEN side = {it} THEN 1 END) AS rows{it}"
        for it in (0, 1)
    )
    alike = f"SELECT {counts} FROM (SELECT *, {cut} AS cut FROM ({both})) WHERE cut IS NOT NULL GROUP BY cut"
    sums = "COUNT(*), SUM(round0), SUM(rows0), SUM(round1), SUM(rows1)"
    [(draws, *found)] = engine.run(f"SELECT {sums} FROM ({alike}) WHERE rows0 > 0 AND rows1 > 0")
    shares = _Share(*found[:2]), _Share(*found[2:])
    return [(own.value, side) for side, own in enumerate(shares) if draws and own.is_far_above(shares[1 - side], draws)]


def _long_ids(source: Source, name: str, id_sql: str) -> str:
    # Most ids are short, and are spared the patterns.
    is_long = f"LENGTH(CAST({source.column(name).sql} AS VARCHAR)) > 15"
    ids = f"SELECT *, {id_sql} AS fp_id FROM {source.relation} WHERE {is_long}"
    return f"SELECT * FROM ({ids}) AS ids WHERE REGEXP_MATCHES(fp_id, '^[0-9]{{16,}}$')"
