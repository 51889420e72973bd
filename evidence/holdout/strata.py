"""The strata of a split: each combination of outcome and groups. Their order decides the sides, so it never changes."""

from collections.abc import Callable
from typing import NamedTuple

from fairpolicy.core.normalise import flag_key, is_blank, name_key
from fairpolicy.evidence.sources.base import Source, text_literal
from fairpolicy.evidence.tally.bands import band_of
from fairpolicy.schemas.columns import Columns, GroupColumn, Selection


class _Rank(NamedTuple):
    sql: str
    """For a whole number below `size`, or NULL, which comes last."""
    size: int


def stratum_keys(source: Source, columns: Columns) -> list[str]:
    """SQL to sort by, in which all spellings of one outcome or group are equal."""
    parts = dict.fromkeys(part for grouping in columns.groupings for part in grouping.parts)
    ranks = [
        _of_values(source, columns.outcome_column or "", lambda value: "" if is_blank(value) else flag_key(value)),
        *(_of_groups(source, part, columns.unknown_values(part.column)) for part in parts),
        *(_of_likeliest(source, proxy) for proxy in columns.proxies),
    ]
    # One number sorts twice as fast as several, so each key takes as many ranks as an integer holds.
    keys: list[_Rank] = []
    for rank in ranks:
        key = _Rank(f"COALESCE({rank.sql}, {rank.size})", rank.size + 1)
        if keys and keys[-1].size * key.size < 2**31:
            before = keys.pop()
            key = _Rank(f"({before.sql} * {key.size} + {key.sql})", before.size * key.size)
        keys.append(key)
    return [key.sql for key in keys]


def _of_values(source: Source, name: str, key: Callable[[str], str]) -> _Rank:
    text = f"COALESCE(CAST({source.column(name).sql} AS VARCHAR), '')"
    keys = {value: key(value) for (value,) in source.run(f"SELECT DISTINCT {text} FROM {source.relation}")}
    ranks = {each: rank for rank, each in enumerate(sorted(set(keys.values())))}
    cases = " ".join(f"WHEN {text_literal(value)} THEN {ranks[keys[value]]}" for value in keys)
    return _Rank(f"CASE {text} {cases} END", len(ranks))


def _of_groups(source: Source, part: GroupColumn, unknown: set[str]) -> _Rank:
    if part.edges:
        return _Rank(band_of(source, part, unknown), len(part.edges) + 1)
    return _of_values(source, part.column, lambda value: "" if name_key(value) in unknown else name_key(value))


def _of_likeliest(source: Source, proxy: Selection) -> _Rank:
    chances = [source.number(source.column(name)) for name in proxy.values]
    cases = " ".join(f"WHEN {chance} THEN {index}" for index, chance in enumerate(chances))
    return _Rank(f"CASE GREATEST({', '.join(chances)}) {cases} END", len(chances))
