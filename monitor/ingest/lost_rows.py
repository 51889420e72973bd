"""Counting the rows that cannot be read by what can be read of them: their version, and their groups."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from fairpolicy.evidence.sources.base import Column, text_literal
from fairpolicy.evidence.tally.model import Tally, amount
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.evidence.tally.selection import values_in
from fairpolicy.monitor.detection.lost_rows import Loss
from fairpolicy.monitor.detection.running_totals import EVERYONE
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot
from fairpolicy.monitor.ingest.log_query import LogQuery
from fairpolicy.monitor.ingest.log_sources import View
from fairpolicy.monitor.ingest.row_checks import BINS, FOR_ONE_ATTRIBUTE, OF_ANY_MODEL, OF_ANY_VERSION
from fairpolicy.schemas.columns import Columns

_LOST = "fp_lost"
"""A column with one value, since a tally must have a decision and an attribute."""
_TIMES = 10
"""Each applicant is counted so often, or the labels of a few rows would look like ids or slips."""


def lost_rows(query: LogQuery, snapshot: LedgerSnapshot, periods: range) -> Iterator[Loss]:
    """Of a version, only the rows that it is watched on."""
    rows, plan = query.rows, query.rows.plan
    lost = query.checks.lost(periods.start * plan.step, periods.stop * plan.step)
    added = [Column(_LOST, _LOST, "text"), Column("fp_count", "fp_many", "number", "DOUBLE"), *_known_labels(query)]
    keys = [f"fp_at // {plan.step}", "fp_kind", *filter(None, [query.version_sql(snapshot.deployments)])]
    columns = Columns(approved=f"{_LOST}=yes", groups=[*rows.own.groups, _LOST], count="fp_count")
    read = {name.casefold() for name in (*columns.names_read, *rows.selecting)}
    unknown = [each for each in rows.own.unknown if each.partition("=")[0].strip().casefold() in read]
    columns = columns.but(unknown=unknown, decimal_mark=rows.own.decimal_mark)

    @cache
    def count(*where: str) -> dict[tuple[Any, ...], Tally]:
        view = View(
            rows.source,
            f"SELECT *, 'yes' AS {_LOST}, LEAST(fp_count, 1e11) * {_TIMES} AS fp_many FROM ({lost}) AS lost",
            added,
        )
        view.is_large = False
        return count_in_parts(view, columns.but(where=list(where)), BINS, keys, may_lack_a_side=True)

    for key in count(*rows.own.where):
        period, kind, *named = key
        version = snapshot.version_named(named[0]) if named else plan.version
        tally = count(*snapshot.columns_of(rows.own, rows.not_in_log, version).where).get(key, Tally())
        share = rows.model_share if kind == OF_ANY_MODEL else 1
        whose = None if kind == OF_ANY_VERSION else version
        for attribute in (*rows.own.attribute_names, EVERYONE):
            # Estimated groups are not told apart.
            for group, counts in tally.attributes.get(attribute, {None: tally.overall}).items():
                is_missed = kind != FOR_ONE_ATTRIBUTE or (group is None and attribute in tally.attributes)
                if counts and is_missed:
                    yield Loss(int(period), share * amount(counts.rows()) / _TIMES, whose, attribute, group)


def _known_labels(query: LogQuery) -> Iterator[Column]:
    """A row that is out of joint may hold anything. A label that no readable row has is not known."""
    rows = query.rows
    readable = View(rows.source, query.checks.readable(), [])
    for name in {part.column for each in rows.own.groupings for part in each.parts if not part.edges}:
        text, found = values_in(readable, name)
        known = ", ".join(text_literal(each) for each in found if each) or "NULL"
        column = rows.source.column(name)
        yield column._replace(sql=f"CASE WHEN {text} IN ({known}) THEN {column.sql} END")
