"""`remediate`: count once, search on one half, and have the engine judge on the other and on all rows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from fairpolicy.analysis.cutoffs.candidates import Proposal, Proposer
from fairpolicy.analysis.cutoffs.caveats import notes_on_search
from fairpolicy.analysis.cutoffs.constraints import constraints_of, rules_on_attributes
from fairpolicy.analysis.cutoffs.evaluate import for_a_half, judge_cells, utility_of
from fairpolicy.analysis.cutoffs.score_histogram import Flags, ScoreHistogram
from fairpolicy.analysis.cutoffs.sql import cutoff_key, value_key
from fairpolicy.analysis.cutoffs.tradeoff import trade_off
from fairpolicy.analysis.notes import with_notes
from fairpolicy.analysis.segments import break_down
from fairpolicy.core.errors import DataError, LimitError, SettingError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.judge import judge_figures, overall_outcome
from fairpolicy.engine.limits import allowance_used
from fairpolicy.engine.policy.selection import strictest_needs, with_rules
from fairpolicy.engine.rules.sufficiency import declined_coded_bad, judged_segments, lacking_outcomes, missing_outcomes
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.model import Tally, add_up
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.evidence.tally.settings import require_complete
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, GroupColumn, Grouping
from fairpolicy.schemas.evidence import DataIdentity, Settings
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.results.remediation import (
    Candidate,
    Objective,
    Present,
    Remedies,
    Request,
    SegmentBreakdown,
    Utility,
)
from fairpolicy.schemas.verdict import WORST_FIRST, same_rules

MOST_CROSSED_COLUMNS = 8


def columns_wanted(columns: Columns, request: Request) -> list[str]:
    """For `open_source`."""
    return [*columns.names_read, *(GroupColumn.parse(each).column for each in request.segments)]


def find_remedies(source: Source, columns: Columns, policies: Sequence[Policy], request: Request) -> Remedies:
    if columns.score is None and (request.per_group or not request.segments):
        raise SettingError(
            "a search for cut-offs needs the score: give {@score:COL} and {@score_means}."
            " Without one, {@segments} and training weights still work"
        )
    require_complete(columns, decisions=not columns.score)
    source.require(columns_wanted(columns, request))
    source.use_decimal_mark(columns.decimal_mark)
    policies, identity = with_rules(policies, lambda metric: metric.is_measured), source.identify()
    if not policies:
        raise SettingError("the policies have no fairness rule to meet. Give {@policy:credit-fairness}, or your own")
    if columns.score is None:
        breakdowns = _breakdowns(source, columns, policies, request)
        remedies = Remedies(data=identity(), policies=[], request=request, breakdowns=breakdowns)
        return with_notes(remedies, [Note.of("no-search")])
    request = request.but(per_group=_attribute_named(request.per_group, columns))
    counted = _with_a_decision(columns)
    parts = _count_finely(source, counted)
    # A fingerprint reads every row again, which the engine can do while this thread searches.
    with ThreadPoolExecutor(1) as beside:
        data = beside.submit(identity)
        remedies = _Search(parts, counted, columns, policies, request, source.name).run(data.result)
    causes = {it.cause for each in _best_common(remedies).results for it in each.obstacles}
    if not columns.has_decisions and "missing-outcomes" in causes:
        # Only loans need an outcome, and it takes a cut-off to say who would have had a loan.
        counted = columns.but(cutoff=_best_common(remedies).cutoff)
        parts = _count_finely(source, counted)
        remedies = _Search(parts, counted, columns, policies, request, source.name).run(data.result)
    if request.segments and not columns.has_decisions:
        cutoff = _best_common(remedies).cutoff
        columns = columns.but(cutoff=cutoff)
        remedies = with_notes(remedies, [Note.of("segments-at", cutoff=cutoff)])
    return remedies.but(breakdowns=_breakdowns(source, columns, policies, request))


def _best_common(remedies: Remedies) -> Candidate:
    return next(each for each in remedies.candidates if each.method == "common-cutoff")


def _breakdowns(
    source: Source, columns: Columns, policies: Sequence[Policy], request: Request
) -> list[SegmentBreakdown]:
    return [each for by in request.segments for each in break_down(source, columns, by, strictest_needs(policies))]


def _with_a_decision(columns: Columns) -> Columns:
    """With a cut-off, rows that have no score are left out. This one approves all others: the search makes its own."""
    lowest, highest = (-1e18, 1e18) if columns.score_is_points else (0.0, 1.0)
    return (
        columns if columns.has_decisions else columns.but(cutoff=lowest if columns.higher_score_is_better else highest)
    )


def _attribute_named(text: str | None, columns: Columns) -> str | None:
    if text is None:
        return None
    names = {name_key(name): name for name in columns.attribute_names}
    key = name_key(Grouping.parse(text).name)
    if any(name_key(proxy.column) == key for proxy in columns.proxies):
        raise DataError(f"{quoted(text)} is only estimated, so no applicant can be given the cut-off of a group")
    if key not in names:
        raise SettingError(
            "{@per_group} names {name!q}, but no {@groups} does. {hint}",
            name=text,
            hint=suggestion(text, names.values()),
        )
    return names[key]


def _count_finely(source: Source, columns: Columns) -> dict[tuple[Any, ...], Tally]:
    """With several attributes, their columns are crossed, so that all of them share one pair of halves."""
    read = {part for each in columns.groupings for part in each.parts}
    if len(read) > MOST_CROSSED_COLUMNS:
        raise LimitError(
            f"the attributes have {len(read)} columns, and the search takes at most {MOST_CROSSED_COLUMNS}."
            " Search on those that fail, then check the result on all"
        )
    # The tally itself divides by one attribute, so that needs no key. Labels usually give more groups than bands.
    groupings = sorted(columns.groupings, key=lambda each: -sum(not part.edges for part in each.parts))
    crossed = dict.fromkeys(part for each in groupings[0 if columns.proxies else 1 :] for part in each.parts)
    keys = [value_key(source, part, columns.unknown_values(part.column)) for part in crossed]
    parts = count_in_parts(source, columns, keys=[cutoff_key(source, columns), *keys])
    if not any(tally.overall for key, tally in parts.items() if key[0] is not None):
        raise DataError("has no application with both a score and a decision to search on", source.name)
    return parts


class _Search:
    def __init__(
        self,
        parts: dict[tuple[Any, ...], Tally],
        counted: Columns,
        columns: Columns,
        policies: Sequence[Policy],
        request: Request,
        file: str,
    ) -> None:
        """`counted` are the user's `columns`, with a cut-off where those give no decision."""
        self.columns, self.policies, self.request = columns, policies, request
        self.settings = Settings(columns=counted)
        self.evidence = measure_tally(add_up(parts.values()), self.settings)
        refuse_backwards(self.evidence, file)
        self.results = judge_figures(self.evidence, policies)

        self.cells = ScoreHistogram.of(parts, self.evidence)
        self.fitted, self.held_out = self.cells.halves(request.seed)
        overall = list(rules_on_attributes(policies, columns.attribute_names))
        self.asked = overall + [
            it._replace(segment=name) for it in overall for name in judged_segments(self.evidence, it.policy.evidence)
        ]
        self.fixed = [
            each
            for each in self.results
            if any(reason.cause == "missing-attribute" for reason in each.obstacles)
            or not METRICS[each.metric].depends_on_cutoff
        ]
        self.has_outcomes = self._has_outcomes()
        self.objective = self._objective()
        self.limits = constraints_of(self.asked, self.fitted, self.cells, self.has_outcomes)
        self.searched = [each for each in self.asked if any(limit.target is each for limit in self.limits)]

    def run(self, identity: Callable[[], DataIdentity]) -> Remedies:
        proposer = Proposer(self.fitted, self.cells, self.limits, self.objective, self.request)
        candidates = list(self._judged(list(proposer.common())))
        if failed := [each.margin or 0 for each in candidates if each.misses]:
            tried = [each.cutoff for each in candidates]
            steps = (step for each in proposer.common_after(max(failed)) for step in self._judged([each]))
            candidates += islice((each for each in steps if not each.misses and each.cutoff not in tried), 1)
        if all(each.misses for each in candidates):
            fairest = proposer.fairest()
            if self.cells.cutoffs[fairest.place] not in [each.cutoff for each in candidates]:
                candidates += self._judged([fairest])
        if self.request.per_group:
            candidates += self._judged(list(proposer.per_group(self.request.per_group)))
        candidates.sort(key=self._rank)

        present, best = self._present(), candidates[0]
        changeable = same_rules(best.results, best.held_out)
        drawn = constraints_of(self.asked, self.cells, self.cells, self.has_outcomes)
        remedies = Remedies(
            data=identity(),
            policies=[each.name for each in self.policies],
            request=self.request,
            best_means=self.objective,
            present=present,
            candidates=[
                each.but(trade_off=trade_off(each, present, self.cells, drawn, proposer.offered, self.request.stakes))
                for each in candidates
            ],
            beyond_cutoffs=[
                each for each in best.results if each.outcome != "pass" and not each.warning and each not in changeable
            ],
        )
        notes = notes_on_search(remedies, self.evidence, self.has_outcomes, cut_short=proposer.cut_short)
        return with_notes(remedies, notes)

    def _has_outcomes(self) -> bool:
        """Whether they are known on both sides, as it takes to say what another cut-off would have done."""
        cells, approved = self.cells, self.cells.was_approved
        if not self.columns.has_decisions:
            running = cells.running(cells.sums[0], None)[0]
            approved = cells.place <= (running >= running[-1] / 2).argmax()
        totals = cells.totals(approved)
        needs, measured = strictest_needs(self.policies), cells.measured[None, None].groups
        lacking = lacking_outcomes(totals, needs) or declined_coded_bad(measured) or missing_outcomes(measured, needs)
        return totals.value("accuracy") is not None and not lacking

    def _objective(self) -> Objective:
        if self.request.stakes and not self.has_outcomes:
            raise SettingError(
                "profit needs the outcomes of both the approved and the declined."
                " Give data that has them, with {@good_payer:COL=VALUE}, or leave out {@gain} and {@loss}"
            )
        if self.request.stakes:
            return "profit"
        return "changed" if self.columns.has_decisions else "accuracy" if self.has_outcomes else "strictness"

    def _utility(self, approved: Flags) -> Utility:
        present = self.columns.has_decisions
        return utility_of(self.cells, approved, self.request.stakes, outcomes=self.has_outcomes, present=present)

    def _present(self) -> Present | None:
        if not self.columns.has_decisions:
            return None
        utility = vars(self._utility(self.cells.was_approved))
        outcome = overall_outcome(self.results)
        return Present(**utility, cutoff=self.columns.cutoff, outcome=outcome, results=self.results)

    def _judged(self, proposals: list[Proposal]) -> Iterator[Candidate]:
        """Where several margins give the same cut-offs, the widest is reported."""
        for proposal in {each._replace(margin=None): each for each in proposals}.values():
            approved = proposal.approves(self.cells)
            fitted_to = [for_a_half(each, self.cells) for each in self.searched]
            held_out = judge_cells(fitted_to, self.held_out, approved, self.settings)
            results = judge_cells(self.asked, self.cells, approved, self.settings)
            names = self.cells.names[proposal.attribute] if proposal.attribute else []
            yield Candidate(
                **vars(self._utility(approved)),
                method="group-cutoffs" if proposal.attribute else "common-cutoff",
                cutoff=self.cells.cutoffs[proposal.place],
                attribute=proposal.attribute,
                cutoffs={names[group]: self.cells.cutoffs[place] for group, place in proposal.own_places} or None,
                outcome=overall_outcome([*held_out, *results, *self.fixed]),
                cutoff_outcome=overall_outcome([*held_out, *same_rules(results, held_out)]),
                margin=proposal.margin,
                held_out=held_out,
                results=[*results, *self.fixed],
            )

    def _rank(self, candidate: Candidate) -> tuple[float, ...]:
        judged = [*candidate.held_out, *same_rules(candidate.results, candidate.held_out)]
        misses = [allowance_used(each) for each in judged if each.may_breach]
        worth = {
            "profit": candidate.profit or 0,
            "changed": -(candidate.changed or 0),
            "accuracy": candidate.accuracy or 0,
            "strictness": -candidate.approval_rate,
        }
        return -WORST_FIRST.index(candidate.cutoff_outcome), max(misses, default=0), -worth[self.objective]
