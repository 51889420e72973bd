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
from fairpolicy.evidence.sources.base import Source, text_literal
from fairpolicy.evidence.tally.bands import band_of
from fairpolicy.schemas.columns import Columns, GroupColumn

_CONFIRMED = "whole"
_FEWEST_ROWS = 100
_NEARLY_ALL = 0.75
"""By chance, at most half of all ids are round."""
_FEWEST_REPEATS = 10
"""Fewer may well be joint applicants."""

# SQL for what each kind of cut makes of `fp_id`. Ids of 19 digits from 9 on do not fit a 64-bit number.
_BY_EXCEL = "RPAD(SUBSTRING(fp_id, 1, 15), CAST(LENGTH(fp_id) AS INTEGER), '0')"
_FITS = "REGEXP_MATCHES(fp_id, '^(9[0-9]{15}|[0-9]{17,18}|[1-8][0-9]{18})$')"
_DOUBLE = "CAST(CAST(fp_id AS DOUBLE) AS BIGINT)"
_BY_DOUBLE = f"CASE WHEN {_FITS} THEN CAST({_DOUBLE} AS VARCHAR) END"


def _to_digits(digits: int) -> str:
    """The double, rounded. Its own text would not do: Spark writes more digits than JavaScript."""
    unit = f"CAST(POWER(10, GREATEST(LENGTH(fp_id) - {digits}, 0)) AS BIGINT)"
    raised = f"({_DOUBLE} + CAST(FLOOR({unit} / 2) AS BIGINT))"
    return f"({raised} - {raised} % {unit})"


_ARE_16_ENOUGH = f"CAST({_to_digits(16)} AS DOUBLE) = CAST(fp_id AS DOUBLE)"
_SHORTEST = f"CASE WHEN {_ARE_16_ENOUGH} THEN {_to_digits(16)} ELSE {_to_digits(17)} END"
_BY_JAVASCRIPT = f"CASE WHEN {_FITS} THEN CAST({_SHORTEST} AS VARCHAR) END"
# JavaScript is asked about last, and apart: to it, nearly all good ids with zeros after the sixteenth digit are round.
_CUTS = (_BY_EXCEL, _BY_DOUBLE), (_BY_JAVASCRIPT,)


class _Share(NamedTuple):
    round: int
    of: int

    @property
    def value(self) -> float:
        return self.round / self.of if self.of else 0

    def is_far_above(self, usual: "_Share", draws: int) -> bool:
        """By more than five points and five standard errors. `draws` counts what is independent of the rest."""
        if (self.value - usual.value) * self.of < _FEWEST_ROWS:
            return False
        return self.value - usual.value > 0.05 + 5 * sqrt(usual.value * (1 - usual.value) / draws)


def refuse_cut_repeats(source: Source, columns: Columns, name: str, id_sql: str) -> None:
    """Where only some ids were cut, the repeats are mostly round. Where all were, only the groups can show it."""
    if _CONFIRMED in columns.confirmed_values(name):
        return
    ids = f"SELECT fp_id, COUNT(*) AS times FROM ({_long_ids(source, name, id_sql)}) AS long_ids GROUP BY fp_id"
    counts = (
        "COUNT(CASE WHEN times > 1 THEN 1 END), COUNT(CASE WHEN SUBSTRING(fp_id, 17, 1) > '0' THEN 1 END),"
        " COUNT(CASE WHEN is_round THEN 1 END), COUNT(*), SUM(CASE WHEN is_round THEN times - 1 END), SUM(times - 1)"
    )
    for cuts in _CUTS:
        marked = f"(SELECT fp_id, times, fp_id IN ({', '.join(cuts)}) AS is_round FROM ({ids}) AS ids) AS marked"
        repeated, with_17th_digit, *found = (int(it or 0) for it in source.run(f"SELECT {counts} FROM {marked}")[0])
        if not repeated:
            return
        of_ids, of_repeats = _Share(*found[:2]), _Share(*found[2:])
        is_telling = with_17th_digit or _BY_JAVASCRIPT not in cuts
        may_all_be_cut = is_telling and of_ids.value > _NEARLY_ALL and of_repeats.round >= _FEWEST_REPEATS
        if of_repeats.is_far_above(of_ids, repeated) or (may_all_be_cut and _are_strangers(source, columns, id_sql)):
            [(worst,)] = source.run(f"SELECT fp_id FROM {marked} WHERE is_round ORDER BY times DESC, 1 LIMIT 1")
            # Its first row may be in a good file, and own the id.
            raise _error(source, name, place_of_id(source, name, f"{id_sql} = {text_literal(worst)}", turn=2))


def _are_strangers(source: Source, columns: Columns, id_sql: str) -> bool:
    """Whether the rows of one id differ in their groups at least a third as often as any two rows do."""
    groups = [group_of(source, columns, part) for each in columns.groupings for part in each.parts]
    if not groups:
        return False
    sizes = [size for (size,) in source.run(f"SELECT COUNT(*) FROM {source.relation} GROUP BY {', '.join(groups)}")]
    by_chance = 1 - sum((size / sum(sizes)) ** 2 for size in sizes)
    differ = " OR ".join(f"MIN({each}) <> MAX({each})" for each in groups)
    repeated = f"SELECT {differ} AS differs FROM {source.relation} GROUP BY {id_sql} HAVING COUNT({id_sql}) > 1"
    [(count, mixed)] = source.run(f"SELECT COUNT(*), COUNT(CASE WHEN differs THEN 1 END) FROM ({repeated}) AS ids")
    return bool(mixed > count * by_chance / 3)


def group_of(source: Source, columns: Columns, part: GroupColumn) -> str:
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
    for cuts in _CUTS:
        suspects = [each for cut in cuts for each in _rounder_sides(first, both, cut)]
        if suspects:
            # Good ids that mostly end in zeros are also rounder, to Excel, than those that have been doubles.
            _, side = max(suspects)
            raise _error(sides[side][0], name, f"column {quoted(name)}")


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
    ids = f"SELECT {id_sql} AS fp_id FROM {source.relation} WHERE {is_long}"
    return f"SELECT fp_id FROM ({ids}) AS ids WHERE REGEXP_MATCHES(fp_id, '^[0-9]{{16,}}$')"


def _error(source: Source, name: str, place: str) -> DataError:
    cause = (
        "its ids seem to have been kept as numbers and to have lost their last digits, so different applicants would be"
        " taken for one. Export the column again, as text."
        " If it has all its digits, give {@confirm_value:{name}={word}}"
    )
    return DataError(Message(cause, name=name, word=_CONFIRMED), source.name, place)
