"""A look at the columns of labels before they are counted. It finds identifiers early, and makes the query quicker.

What it finds decides only how the rows are grouped, and never a count.
"""

from collections import Counter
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
_ROWS_FOR_USUAL_VALUES = 1000


class Plan(NamedTuple):
    sets: Sequence[Sequence[int]]
    """For each grouping set, the indexes of the attributes that it serves."""
    codes: Mapping[str, str] = {}
    """By the alias of a label, SQL for a number that stands for it, and is quicker to group by."""


class _Labels(NamedTuple):
    distinct: int
    first: Sequence[str | None] | None
    """The values of the first rows, where they were asked for."""


def plan_for(source: Source, query: RowValues, columns: Columns, *, may_share_sets: bool) -> Plan:
    apart = [[index] for index in range(len(columns.groups))]
    if not query.labels or not (source.is_large or source.is_remote):
        return Plan(apart)
    found = look_at_labels(source, query, f"{query.label_rows} LIMIT {_FIRST_ROWS}", with_first=source.reads_each_text)
    if source.is_remote:
        # A shared set crosses attributes, and such counts must not leave a database.
        return Plan(apart)
    codes = {
        alias: _code(alias, usual)
        for column, alias in query.labels.items()
        if source.column(column).holds == "text" and (usual := _usual(found[column]))
    }
    return Plan(_shared_sets(columns, found) if may_share_sets else apart, codes)


def look_at_labels(source: Source, query: RowValues, rows: str, *, with_first: bool = False) -> dict[str, _Labels]:
    """By column. Refuses a column that has far too many different values."""
    first = f"LIST({{}})[:{_ROWS_FOR_USUAL_VALUES}]" if with_first else "NULL"
    asked = "".join(f", COUNT(DISTINCT {alias}), {first.format(alias)}" for alias in query.labels.values())
    [(total, *answers)] = source.run(f"SELECT COUNT(*){asked} FROM ({rows}) AS source_rows")
    found = dict(zip(query.labels, map(_Labels, answers[::2], answers[1::2]), strict=True))
    for column, labels in found.items():
        # Spellings are not yet reconciled, so only a count far past the limit is certain.
        if labels.distinct > 4 * MOST_GROUPS:
            refuse_identifiers(column, labels.distinct, total, source.name)
    return found


def _usual(labels: _Labels) -> list[str | None]:
    """Commonest first. Empty for a column that may be sorted, since its first rows say nothing of the rest."""
    first = Counter(labels.first)
    if len(first) < 2 or labels.distinct > _MOST_USUAL_VALUES:
        return []
    return [each for each, _ in first.most_common() if each is None or each.isprintable()]


def _code(alias: str, usual: Sequence[str | None]) -> str:
    """A few comparisons take less time than hashing a text. Any other value goes by 64 bits of its MD5.

    DuckDB's own HASH would merge groups: it is the same for "Region 0 Grade 0" and "Region 9 Grade 7".
    """
    tests = (f"{alias} IS NULL" if value is None else f"{alias} = {text_literal(value)}" for value in usual)
    cases = " ".join(f"WHEN {test} THEN {index}" for index, test in enumerate(tests))
    return f"CASE {cases} ELSE MD5_NUMBER_LOWER({alias}) END"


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
