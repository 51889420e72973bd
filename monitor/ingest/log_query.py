"""A log's readable rows made ready for the tally: without repeats, and joined to their outcomes."""

from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property
from typing import Any, Literal

from fairpolicy.core.errors import InputError, SettingError
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.holdout.cut_ids import refuse_cut_side
from fairpolicy.evidence.holdout.rounded_ids import refuse_rounded_ids
from fairpolicy.evidence.sources.base import Column, Source, number_literal, text_literal
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.tally.model import Tally, add_up
from fairpolicy.evidence.tally.run import OnRare, count_in_parts
from fairpolicy.evidence.tally.selection import has_repeated_ids, known_number, values_by_side
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS
from fairpolicy.monitor.detection.tick_loop import DeploymentEvent, LedgerSnapshot
from fairpolicy.monitor.ingest.log_sources import Held, TallyView, View, open_finished
from fairpolicy.monitor.ingest.row_checks import BINS, RowChecks
from fairpolicy.monitor.ingest.spoilt_hours import Stretches
from fairpolicy.monitor.ingest.timed_rows import LATEST, TimedRows, with_attributes, without_outcomes
from fairpolicy.schemas.columns import Columns, Selection

Detail = Literal["decisions", "outcomes", "scores", "ranking"]
"""Of a tally. Each costs more than the one before. That of "outcomes" is good only for its totals."""


class LogQuery:
    def __init__(self, rows: TimedRows) -> None:
        self.rows, self.checks = rows, RowChecks(rows)
        self._plan, self._source, self._columns = rows.plan, rows.source, rows.columns
        self._outcome = rows.columns.outcome_column
        self._has_repeats: bool | None = None
        self._outcomes: Source | None = None

    def tally(
        self,
        step: int,
        periods: Collection[int],
        snapshot: LedgerSnapshot,
        detail: Detail,
        on_rare: OnRare | None = None,
        spoilt: Callable[[], Stretches] = list,
    ) -> dict[str | None, dict[int, Tally]]:
        """By version and period, the applications of some periods of `step` seconds, but for the `spoilt` hours."""
        if self.rows.span is None or not periods:
            return {}

        def count(columns: Columns, on_rare: OnRare | None = None) -> dict[str | None, dict[int, Tally]]:
            counted = self._count(columns, step, periods, snapshot, detail, on_rare, spoilt())
            return self._by_version(counted, snapshot)

        had_failed = self.checks.has_failed
        try:
            tallies = count(self._columns, on_rare)
        except InputError:
            # Most logs have no bad value, and to look for one costs a pass of its own.
            if had_failed or not self.checks.bad_values(0, LATEST):
                raise
            tallies = count(self._columns, on_rare)
        selected = cache(lambda *where: count(self._columns.but(where=list(where))))
        for version in tallies:
            where = snapshot.columns_of(self._columns, self.rows.not_in_log, version).where
            if where != self._columns.where:
                tallies[version] = selected(*where).get(version, {})
        return tallies

    def _by_version(
        self, counted: dict[tuple[Any, ...], Tally], snapshot: LedgerSnapshot
    ) -> dict[str | None, dict[int, Tally]]:
        tallies: dict[str | None, dict[int, Tally]] = {}
        version_named = cache(snapshot.version_named)
        for (period, *named), tally in counted.items():
            if period is None:
                continue
            own = tallies.setdefault(version_named(named[0]) if named else self._plan.version, {})
            own[int(period)] = add_up([own[int(period)], tally]) if int(period) in own else tally
        return tallies

    def _count(
        self,
        columns: Columns,
        step: int,
        periods: Collection[int],
        snapshot: LedgerSnapshot,
        detail: Detail,
        on_rare: OnRare | None,
        spoilt: Stretches,
    ) -> dict[tuple[Any, ...], Tally]:
        rows, replaced = self._without_repeats(), list[Column]()
        if detail == "decisions" or not self._outcome:
            columns, replaced = self._without_scores(without_outcomes(columns))
        elif detail == "outcomes":
            # One attribute, since a tally must have one.
            columns, replaced = self._without_scores(with_attributes(columns, columns.attribute_names[:1]))
        if detail != "decisions" and self._outcome and self._plan.settings.id:
            rows, replaced = self._with_outcomes(rows), [*replaced, Column(self._outcome, "fp_outcome", "text")]
        wanted = f"fp_at >= {min(periods) * step} AND fp_at < {(max(periods) + 1) * step}"
        if len(periods) <= max(periods) - min(periods):
            wanted += f" AND fp_at // {step} IN ({', '.join(map(str, sorted(periods)))})"
        wanted += "".join(f" AND fp_at NOT BETWEEN {start} AND {end - 1}" for start, end in spoilt)
        # DuckDB would copy a filter down into a file's scan, and parse each time several times over.
        if self._source.is_remote or isinstance(self._source, Held):
            # The days before are counted too, under no period, to tell a rare label from a small group.
            end, longest = (max(periods) + 1) * step, self._plan.monitoring.longest_window_days * DAY_SECONDS
            rows = f"SELECT * FROM ({rows}) AS every_row WHERE {wanted} OR fp_at BETWEEN {end - longest} AND {end}"
        version = self.version_sql(snapshot.deployments)
        keys = [f"CASE WHEN {wanted} THEN fp_at // {step} END", *filter(None, [version])]
        view = TallyView(self._source, rows, replaced, self.rows.in_order)
        # A look at the first rows would join all the outcomes once more, and the decisions have had that look.
        view.is_large &= detail == "decisions"
        return count_in_parts(
            view, columns, BINS, keys, may_lack_a_side=True, on_rare=on_rare, ranks=detail == "ranking"
        )

    def version_sql(self, deployments: Sequence[DeploymentEvent]) -> str | None:
        """SQL for a row's version: as the log names it or, failing that, the one that was live."""
        if name := self._plan.settings.version_column:
            return self._source.column(name).sql
        if self._plan.version or not deployments:
            return None
        latest_first = [
            f"WHEN fp_at >= {each.at.timestamp():.0f} THEN {text_literal(each.live)}" for each in deployments
        ]
        return f"CASE {' '.join(reversed(latest_first))} END"

    def _without_scores(self, columns: Columns) -> tuple[Columns, list[Column]]:
        """Scores in bins would make a tally for each tick a hundred times larger, so only their side is kept."""
        source, name = self._source, columns.score
        if name is None or columns.cutoff is None:
            return columns.but(score=None, score_means=None, odds=None), []
        score, cutoff = known_number(source, columns, name), number_literal(columns.cutoff)
        lowest, highest = ("-1e15", "1e15") if columns.score_is_points else (0, 1)
        side = (
            f"CASE WHEN {score} = {cutoff} THEN {cutoff} WHEN {score} BETWEEN {lowest} AND {cutoff} THEN {lowest}"
            f" WHEN {score} BETWEEN {cutoff} AND {highest} THEN {highest} END"
        )
        unknown = [each for each in columns.unknown if column_key(Selection.parse(each).column) != column_key(name)]
        replaced = Column(source.column(name).name, f"CAST({side} AS DOUBLE)", "number", "DOUBLE")
        return columns.but(odds=None, unknown=unknown), [replaced]

    def _without_repeats(self) -> str:
        """Of the rows with one id, the earliest that has a decision stays."""
        source, columns = self._source, self._columns
        if not self._plan.settings.id:
            return self.checks.readable()
        if self._has_repeats is None:
            ids = f"SELECT {self.rows.id_sql} AS fp_id FROM ({self.rows.timed}) AS timed"
            repeats = source.run(f"SELECT COUNT(fp_id) - COUNT(DISTINCT fp_id) FROM ({ids}) AS ids")[0][0]
            # It also refuses a column whose repeats are different people.
            self._has_repeats = repeats > 0 and has_repeated_ids(
                TallyView(source, self.rows.timed, [], self.rows.in_order), columns, self._plan.settings.id
            )
        rows = f"SELECT *, {self.rows.id_sql} AS fp_id FROM ({self.checks.readable()}) AS timed"
        if not self._has_repeats:
            return rows
        order = ["fp_at", *(source.column(name).sql for name in self.rows.wanted)]
        if decision := columns.decision_column:
            named = {"approved": columns.approved, "declined": columns.declined}
            text, sides = values_by_side(View(source, self.checks.readable(), []), decision, named, columns)
            order.insert(0, f"CASE WHEN {text} IN ({sides[True]}, {sides[False]}) THEN 0 ELSE 1 END")
        turn = f"ROW_NUMBER() OVER (PARTITION BY fp_id ORDER BY {', '.join(order)})"
        numbered = f"SELECT *, {turn} AS fp_turn FROM ({rows}) AS identified"
        return f"SELECT * FROM ({numbered}) AS numbered WHERE fp_turn = 1 OR fp_id IS NULL"

    def _with_outcomes(self, rows: str) -> str:
        is_apart = self._plan.settings.outcomes
        own = "NULL" if is_apart else f"CAST({self._source.column(self._outcome or '').sql} AS VARCHAR)"
        if not is_apart and not self._has_repeats:
            return f"SELECT *, {own} AS fp_outcome FROM ({rows}) AS decided"
        joined = f"({rows}) AS decided LEFT JOIN ({self._known_outcomes}) AS known ON fp_id = fp_of"
        return f"SELECT decided.*, COALESCE(fp_known, {own}) AS fp_outcome FROM {joined}"

    @cached_property
    def _known_outcomes(self) -> str:
        """An id has the outcome that any of its rows gives. Where they differ, the loan has gone bad."""
        settings, columns, name = self._plan.settings, self._columns, self._outcome or ""
        log = TallyView(self._source, self.checks.readable(), [], self.rows.in_order)
        holder: Source = log
        if settings.outcomes:
            # Kept, since the source may own a copy of its rows.
            holder = self._outcomes = open_finished(settings.outcomes, Request([settings.id or "", name])).source
            holder.require([settings.id or "", name])
            holder.drop_repeated_headers()
            if holder.is_remote or self._source.is_remote:
                raise SettingError("{@outcomes} joins files. In a database, join the outcomes in the log's query")
            self._refuse_ids_that_cannot_match(holder, log, settings.id or "")
        named = {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer}
        text, sides = values_by_side(holder, name, named, columns)
        ranked = f"MAX(CASE WHEN fp_value IN ({sides[False]}) THEN 2 WHEN fp_value IN ({sides[True]}) THEN 1 END)"
        # Any spelling of a side stands for it.
        bad, good = (f"COALESCE({sides[side]}, NULL)" for side in (False, True))
        worst = f"CASE {ranked} WHEN 2 THEN {bad} WHEN 1 THEN {good} END"
        given = (
            f"SELECT {self.rows.id_in(holder, settings.id or '')} AS fp_of, {text} AS fp_value FROM {holder.relation}"
        )
        known = f"SELECT fp_of, CAST({worst} AS VARCHAR) AS fp_known FROM ({given}) AS given GROUP BY fp_of"
        return self._source.hold(known, "fp_outcomes") if isinstance(self._source, Held) else known

    def _refuse_ids_that_cannot_match(self, outcomes: Source, log: Source, name: str) -> None:
        """An id that has lost digits finds no row, or another applicant's."""
        for source in (outcomes, log):
            refuse_rounded_ids(source, name, if_repeated=False)
        refuse_cut_side([(each, self.rows.id_in(each, name)) for each in (log, outcomes)], self._columns, name)
