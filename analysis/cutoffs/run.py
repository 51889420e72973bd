"""`remediate`: count once by fine score bin, search the counts, and have the engine judge what is found."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any

from fairpolicy.analysis.cutoffs.candidates import Proposal, Proposer
from fairpolicy.analysis.cutoffs.caveats import notes_on_search
from fairpolicy.analysis.cutoffs.constraints import constraints_of, rules_on_attributes
from fairpolicy.analysis.cutoffs.evaluate import chance_of_passing, judge_proposal, utility_of
from fairpolicy.analysis.cutoffs.score_histogram import Flags, histograms_of
from fairpolicy.analysis.cutoffs.sql import cutoff_key, value_key
from fairpolicy.analysis.cutoffs.tradeoff import trade_off
from fairpolicy.analysis.notes import with_notes
from fairpolicy.core.collector import without_collecting
from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.judge import judge_figures, overall_outcome
from fairpolicy.engine.limits import allowance_used
from fairpolicy.engine.policy.selection import strictest_needs, with_rules
from fairpolicy.engine.rules.sufficiency import (
    declined_coded_bad,
    judged_segments,
    lacking_outcomes,
    missing_outcomes,
    worst_scores_coded_bad,
)
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.registry import METRICS, OVERRIDES
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.model import Tally, add_up
from fairpolicy.evidence.tally.run import count_applications, count_in_parts, with_lines_left_out
from fairpolicy.evidence.tally.settings import require_complete
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.schemas.columns import Columns, Grouping
from fairpolicy.schemas.evidence import DataIdentity, Settings
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.results.remediation import Candidate, Objective, Present, Remedies, Request, Utility
from fairpolicy.schemas.verdict import WORST_FIRST, Result

# Where the engine asks more than an estimate within the limit, the margin grows by these until it is content.
_FURTHER_MARGINS = [step / 4 for step in range(13)]
_NO_OUTCOME = 2


def fairness_policies(policies: Sequence[Policy]) -> list[Policy]:
    """Without the rules on a version's papers and its time in production, which no search can change."""
    if not (kept := with_rules(policies, lambda metric: metric.is_measured)):
        raise SettingError("the policies have no fairness rule to meet. Give {@policy:credit-fairness}, or your own")
    return kept


@without_collecting()
def find_remedies(source: Source, columns: Columns, policies: Sequence[Policy], request: Request) -> Remedies:
    if columns.score is None:
        raise SettingError(
            "a search for cut-offs needs the score: give {@score:COL} and {@score_means}."
            " Without one, `fairpolicy investigate` and training weights still work"
        )
    require_complete(columns, decisions=False)
    source.require(columns.names_read)
    source.use_decimal_mark(columns.decimal_mark)
    policies, identity = fairness_policies(policies), source.identify()
    request = request.but(per_group=_attribute_named(request.per_group, columns))
    counted = _with_a_decision(columns)
    parts = _count_finely(source, counted, request.per_group)
    # A fingerprint reads every row again, which the engine can do while this thread searches, unless that reads too.
    with ThreadPoolExecutor(1) as beside:
        data = beside.submit(identity)
        if columns.price or columns.amount:
            data.result()
        remedies = _Search(parts, counted, columns, policies, request, source).run(data.result)
    causes = {it.cause for each in _best_common(remedies).results for it in each.obstacles}
    if not columns.has_decisions and "missing-outcomes" in causes:
        # Only loans need an outcome, and it takes a cut-off to say who would have had a loan.
        counted = columns.but(cutoff=_best_common(remedies).cutoff)
        parts = _count_finely(source, counted, request.per_group)
        remedies = _Search(parts, counted, columns, policies, request, source).run(data.result)
    return remedies


def _best_common(remedies: Remedies) -> Candidate:
    return next(each for each in remedies.candidates if each.method == "common-cutoff")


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


def _count_finely(source: Source, columns: Columns, per_group: str | None) -> dict[tuple[Any, ...], Tally]:
    """Cut-offs per group decide by that attribute, so each other one is counted within its groups."""
    has_others = len(columns.attribute_names) > 1
    deciding = (part for each in columns.groupings if has_others and each.name == per_group for part in each.parts)
    keys = [value_key(source, part, columns.unknown_values(part.column)) for part in deciding]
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
        source: Source,
    ) -> None:
        """`counted` are the user's `columns`, with a cut-off where those give no decision."""
        self.columns, self.policies, self.request, self.source = columns, policies, request, source
        self.settings = Settings(columns=counted, seed=request.seed)
        self.evidence = measure_tally(with_lines_left_out(add_up(parts.values()), source), self.settings)
        refuse_backwards(self.evidence, source.name)
        self.results = judge_figures(self.evidence, policies)

        self.histograms = histograms_of(parts, self.evidence, request.per_group)
        self.cells = self.histograms[None]
        overall = list(rules_on_attributes(policies, columns.attribute_names))
        self.asked = overall + [
            it._replace(segment=name) for it in overall for name in judged_segments(self.evidence, it.policy.evidence)
        ]
        self.coded_bad: dict[str | None, bool] = {None: worst_scores_coded_bad(self.evidence)}
        for segment in self.evidence.segments:
            self.coded_bad[segment.name] = worst_scores_coded_bad(self.evidence.of_segment(segment.name))
        self.has_outcomes = self._has_outcomes()
        self.objective = self._objective()
        self.limits = constraints_of(self.asked, self.histograms, self.has_outcomes)
        self.searched = {
            (it.policy.name, it.rule.id, it.attribute, it.segment) for it in (each.target for each in self.limits)
        }
        self._judged = cache(self._judge)
        self._checked_at = cache(self._check_at)

    def run(self, identity: Callable[[], DataIdentity]) -> Remedies:
        proposer = Proposer(self.histograms, self.limits, self.objective, self.request)
        candidates = self._safe_and_cheapest(proposer.common, proposer.nearest_common())
        if self.request.per_group:
            candidates += self._safe_and_cheapest(proposer.per_group, proposer.nearest_per_group())
        data = identity()
        if self.columns.has_outcomes and (self.cells.outcome == _NO_OUTCOME).any():
            candidates = [*map(self._with_outcomes_checked, candidates)]
        candidates.sort(key=self._rank)

        present, best, stakes = self._present(), candidates[0], self.request.stakes
        aimed_at = self._aimed_at(best.results)
        remedies = Remedies(
            data=data,
            policies=[each.name for each in self.policies],
            request=self.request,
            best_means=self.objective,
            searched_rules=[each.key for each in aimed_at],
            present=present,
            candidates=[
                each.but(trade_off=trade_off(each, present, self.cells, self.limits, proposer.offered, stakes))
                for each in candidates
            ],
            beyond_cutoffs=[
                each for each in best.results if each.outcome != "pass" and not each.warning and each not in aimed_at
            ],
        )
        notes = notes_on_search(remedies, self.evidence, self.has_outcomes, cut_short=proposer.cut_short)
        return with_notes(remedies, notes)

    def _safe_and_cheapest(
        self, propose: Callable[[float], Proposal | None], nearest: Iterator[Proposal]
    ) -> list[Candidate]:
        """The best with the margin asked for, and the best that passes at all. Where none does, the nearest miss."""

        def first_to_pass(least: float) -> Candidate | None:
            for margin in (least + each for each in _FURTHER_MARGINS):
                if (proposal := propose(margin)) is None:
                    break
                if not (candidate := self._judged(proposal)).misses:
                    return candidate.but(margin=margin)
            return None

        if (cheapest := first_to_pass(0)) is None:
            return [self._judged(each) for each in islice(nearest, 1)]
        cheapest = cheapest.but(cheapest=True)
        if not self.request.margin or (safe := first_to_pass(self.request.margin)) is None:
            return [cheapest]
        safe = safe.but(safe=safe.cutoff_outcome == "pass")
        is_same = (safe.cutoff, safe.cutoffs) == (cheapest.cutoff, cheapest.cutoffs)
        return [safe.but(cheapest=True)] if is_same else [safe, cheapest]

    def _aimed_at(self, results: list[Result]) -> list[Result]:
        return [each for each in results if each.key in self.searched]

    def _has_outcomes(self) -> bool:
        """Whether they are known on both sides, as it takes to say what another cut-off would have done."""
        cells, approved = self.cells, self.cells.was_approved
        if not self.columns.has_decisions:
            running = cells.running(cells.sums[0])[0]
            approved = cells.place <= (running >= running[-1] / 2).argmax()
        totals = cells.totals(approved)
        needs, measured = strictest_needs(self.policies), cells.measured[None].groups
        coded_bad = declined_coded_bad(measured, by_scores=self.coded_bad[None])
        lacking = lacking_outcomes(totals, needs) or coded_bad or missing_outcomes(measured, needs)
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

    def _judge(self, proposal: Proposal) -> Candidate:
        results = judge_proposal(self.asked, self.histograms, proposal, self.settings, self.coded_bad)
        aimed_at, cutoffs = self._aimed_at(results), self.cells.cutoffs
        attribute = self.request.per_group if proposal.own_places else None
        names = self.histograms[attribute].names
        can_pass = aimed_at and all(each.outcome == "pass" or each.may_breach for each in aimed_at)
        chance = chance_of_passing(self.asked, self.histograms, proposal, self.has_outcomes) if can_pass else None
        results += self._beyond_cutoffs(None if attribute else cutoffs[proposal.place])
        return Candidate(
            **vars(self._utility(proposal.approves(self.cells))),
            method="group-cutoffs" if attribute else "common-cutoff",
            cutoff=cutoffs[proposal.place],
            attribute=attribute,
            cutoffs={names[group]: cutoffs[place] for group, place in proposal.own_places} or None,
            outcome=overall_outcome(results),
            cutoff_outcome=overall_outcome(aimed_at),
            misses=any(each.may_breach for each in aimed_at),
            chance_of_passing=chance,
            results=results,
        )

    def _beyond_cutoffs(self, cutoff: float | None) -> list[Result]:
        """The results that the fine counts cannot give. Where a cut-off alone decides, nothing is overridden."""
        results = self.results
        if cutoff is not None and (self.columns.price or self.columns.amount):
            # These are means over the approved, so they are measured again.
            results = self._checked_at(cutoff)
        return [
            each
            for each in results
            if any(reason.cause == "missing-attribute" for reason in each.obstacles)
            or not (METRICS[each.metric].depends_on_cutoff or METRICS[each.metric].measures == OVERRIDES)
        ]

    def _check_at(self, cutoff: float) -> list[Result]:
        """What `check` says of `evidence --cutoff`. It reads the rows again."""
        columns = self.columns.but(approved=None, declined=None, cutoff=cutoff)
        evidence = measure_tally(count_applications(self.source, columns), self.settings.but(columns=columns))
        return judge_figures(evidence, self.policies)

    def _with_outcomes_checked(self, candidate: Candidate) -> Candidate:
        """Whether enough outcomes are known turns on who is approved, even for a figure that no cut-off changes.

        For cut-offs per group, the common one that approves as many stands in.
        """
        checked = {each.key: each for each in self._checked_at(candidate.cutoff)}

        def settled(result: Result) -> Result:
            metric = METRICS[result.metric]
            is_own = not metric.needs_outcomes or (candidate.cutoffs and metric.depends_on_cutoff)
            return result if is_own else checked.get(result.key, result)

        results = [*map(settled, candidate.results)]
        aimed_at = overall_outcome(self._aimed_at(results))
        safe = candidate.safe and aimed_at == "pass"
        return candidate.but(results=results, outcome=overall_outcome(results), cutoff_outcome=aimed_at, safe=safe)

    def _rank(self, candidate: Candidate) -> tuple[float, ...]:
        misses = [allowance_used(each) for each in self._aimed_at(candidate.results) if each.may_breach]
        worth = {
            "profit": candidate.profit or 0,
            "changed": -(candidate.changed or 0),
            "accuracy": candidate.accuracy or 0,
            "strictness": -candidate.approval_rate,
        }
        outcome, lacks_margin = (
            -WORST_FIRST.index(candidate.cutoff_outcome),
            (candidate.margin or 0) < self.request.margin,
        )
        return outcome, max(misses, default=0), lacks_margin, -worth[self.objective]
