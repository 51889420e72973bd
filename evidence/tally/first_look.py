"""A look at the columns of labels before they are counted. It finds identifiers early, and makes the query quicker.

What it finds decides only how the rows are grouped, and never a count.
"""

from collections.abc import Mapping, Sequence
from math import inf, prod
from typing import NamedTuple

from fairpolicy.evidence.sources.base import Source, text_literal
from fairpolicy.evidence.tally.labels import refuse_identifiers
from fairpolicy.evidence.tally.row_values import RowValues
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import MOST_GROUPS

_FIRST_ROWS = 20_000
_MOST_SHARED_COMBINATIONS = 150
_MOST_USUAL_VALUES = 8


class Plan(NamedTuple):
    sets: Sequence[Sequence[int]]
    """For each grouping set, the indexes of the attributes that it serves."""
    codes: Mapping[str, str] = {}
    """By the alias of a label, SQL for a number that stands for it, and is quicker to group by."""


class _Labels(NamedTuple):
    distinct: int
    commonest: Sequence[object] = ()


def plan_for(source: Source, query: RowValues, columns: Columns, *, may_share_sets: bool) -> Plan:
    apart = [[index] for index in range(len(columns.groups))]
    if not query.labels or not (source.is_large or source.is_remote):
        return Plan(apart)
    found = look_at_labels(source, query, f"{query.label_rows} LIMIT {_FIRST_ROWS}")
    if source.is_remote:
        # A shared set crosses attributes, and such counts must not leave a database.
        return Plan(apart)
    codes = {
        alias: _code(alias, usual)
        for column, alias in query.labels.items()
        if source.reads_each_text and source.column(column).holds == "text" and (usual := _usual(found[column]))
    }
    return Plan(_shared_sets(columns, found) if may_share_sets else apart, codes)


def look_at_labels(source: Source, query: RowValues, rows: str) -> dict[str, _Labels]:
    """By column. Refuses a column that has far too many different values."""
    commonest = f"APPROX_TOP_K({{}}, {_MOST_USUAL_VALUES})" if source.reads_each_text else "NULL"
    asked = "".join(f", COUNT(DISTINCT {alias}), {commonest.format(alias)}" for alias in query.labels.values())
    [(total, *answers)] = source.run(f"SELECT COUNT(*){asked} FROM ({rows}) AS source_rows")
    found = dict(zip(query.labels, map(_Labels, answers[::2], answers[1::2]), strict=True))
    for column, labels in found.items():
        # Spellings are not yet reconciled, so only a count far past the limit is certain.
        if labels.distinct > 4 * MOST_GROUPS:
            refuse_identifiers(column, labels.distinct, total, source.name)
    return found


def _usual(labels: _Labels) -> list[str]:
    if not 0 < labels.distinct <= _MOST_USUAL_VALUES:
        return []
    return [each for each in labels.commonest if isinstance(each, str) and each.isprintable()]


def _code(alias: str, usual: Sequence[str]) -> str:
    """A few comparisons take less time than hashing a text. Any other value goes by its hash of 64 bits."""
    cases = " ".join(f"WHEN {alias} = {text_literal(value)} THEN {index}" for index, value in enumerate(usual))
    return f"CASE {cases} ELSE HASH({alias}) END"


def _shared_sets(columns: Columns, found: Mapping[str, _Labels]) -> list[list[int]]:
    sets: list[list[int]] = []
    combinations = inf
    for index, grouping in enumerate(columns.groupings):
        groups = prod(len(it.edges) + 1 if it.edges else found[it.column].distinct or 1 for it in grouping.parts)
        combinations *= groups
        if combinations > _MOST_SHARED_COMBINATIONS:
            sets.append([])
            combinations = groups
        sets[-1].append(index)
    return sets
