"""`remediate`: count once, search on one half, and have the engine judge on the other and on all rows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from fairpolicy.engine.judge import judge, overall_outcome
from fairpolicy.engine.obstacles import lacking_outcomes
from fairpolicy.evidence.counting import count_in_parts, require_complete
from fairpolicy.evidence.measuring import measure_tally, refuse_backwards
from fairpolicy.evidence.query import columns_read
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally import Tally, add_up
from fairpolicy.remediation import notes
from fairpolicy.remediation.cells import Cells, Flags
from fairpolicy.remediation.judging import for_a_half, judge_cells, same_rules, utility_of
from fairpolicy.remediation.keys import cutoff_key, value_key
from fairpolicy.remediation.limits import depends_on_cutoff, limits_of, questions
from fairpolicy.remediation.proposals import Proposal, Proposer
from fairpolicy.remediation.segments import break_down
from fairpolicy.remediation.tradeoff import pressure, trade_off
from fairpolicy.schemas.catalog import METRICS
from fairpolicy.schemas.columns import Columns, GroupColumn, Grouping
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.errors import InputError, quoted, suggestion
from fairpolicy.schemas.evidence import DataIdentity, ModelIdentity, Settings
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.remediation import Breakdown, Candidate, Objective, Present, Remedies, Request, Utility
from fairpolicy.schemas.spelling import name_key

MOST_CROSSED_COLUMNS = 8

_NO_DOSSIER_NEEDS_A_TIME = datetime.min.replace(tzinfo=UTC)
_NOT_JUDGED = DataIdentity(source="", kind="rows", sha256="0" * 64)
"""No rule on fairness looks at what identifies the data."""
_RANKS = {"pass": 0, "inconclusive": 1, "fail": 2}


def columns_wanted(columns: Columns, request: Request) -> list[str]:
    """For `open_source`."""
    return [*columns_read(columns), *(GroupColumn.parse(each).column for each in request.segments)]


def find_remedies(source: Source, columns: Columns, policies: Sequence[Policy], request: Request) -> Remedies:
    if columns.score is None and (request.per_group or not request.segments):
        raise InputError(
            "a search for cut-offs needs the score: give --score COL and --score-means."
            " Without one, --segment and --reweigh still work"
        )
    require_complete(_with_a_decision(columns) if columns.score else columns)
    source.require(columns_wanted(columns, request))
    source.use_decimal_mark(columns.decimal_mark)
    policies, identity = _fairness_policies(policies), source.identify()
    if columns.score is None:
        no_score = "No cut-off was searched for, since no --score is given."
        breakdowns = _breakdowns(source, columns, policies, request)
        return Remedies(data=identity(), policies=[], request=request, breakdowns=breakdowns, notes=[no_score])
    request = request.but(per_group=_attribute_named(request.per_group, columns))
    parts = _count_finely(source, _with_a_decision(columns))
    # A fingerprint reads every row again, which the engine can do while this thread searches.
    with ThreadPoolExecutor(1) as beside:
        data = beside.submit(identity)
        remedies = _Search(parts, columns, policies, request, source.name).run(data.result)
    if request.segments and not _has_decisions(columns):
        cutoff = next(each.cutoff for each in remedies.candidates if each.method == "common-cutoff")
        columns = columns.but(cutoff=cutoff)
        remedies = remedies.but(notes=[*remedies.notes, f"The segments are measured at the cut-off {cutoff:.15g}."])
    return remedies.but(breakdowns=_breakdowns(source, columns, policies, request))


def _breakdowns(source: Source, columns: Columns, policies: Sequence[Policy], request: Request) -> list[Breakdown]:
    return [each for by in request.segments for each in break_down(source, columns, by, policies[0].evidence)]


def _has_decisions(columns: Columns) -> bool:
    return bool(columns.approved or columns.declined) or columns.cutoff is not None


def _with_a_decision(columns: Columns) -> Columns:
    """The tally needs one. Any cut-off will do, since the search makes its own."""
    return columns if _has_decisions(columns) else columns.but(cutoff=0.5)


def _fairness_policies(policies: Sequence[Policy]) -> list[Policy]:
    """Without the rules on a version's papers, which have nothing to do with its scores."""
    kept = [
        policy.but(rules=rules)
        for policy in policies
        if (rules := [each for each in policy.rules if METRICS[each.metric].kind not in ("governance", "production")])
    ]
    if not kept:
        raise InputError("the policies have no fairness rule to meet. Give --policy credit-fairness, or your own")
    return kept


def _attribute_named(text: str | None, columns: Columns) -> str | None:
    if text is None:
        return None
    names = {name_key(name): name for name in columns.attribute_names}
    key = name_key(Grouping.parse(text).name)
    if any(name_key(proxy.column) == key for proxy in columns.proxies):
        raise InputError(f"{quoted(text)} is only estimated, so no applicant can be given the cut-off of a group")
    if key not in names:
        raise InputError(f"--per-group names {quoted(text)}, but no --group does. {suggestion(text, names.values())}")
    return names[key]


def _count_finely(source: Source, columns: Columns) -> dict[tuple[Any, ...], Tally]:
    """With several attributes, their columns are crossed, so that all of them share one pair of halves."""
    read = {part for each in columns.groupings for part in each.parts}
    if len(read) > MOST_CROSSED_COLUMNS:
        raise InputError(
            f"the attributes have {len(read)} columns, and the search takes at most {MOST_CROSSED_COLUMNS}."
            " Search on those that fail, then check the result on all"
        )
    # The tally itself divides by one attribute, so that needs no key. Labels usually give more groups than bands.
    groupings = sorted(columns.groupings, key=lambda each: -sum(not part.edges for part in each.parts))
    crossed = dict.fromkeys(part for each in groupings[0 if columns.proxies else 1 :] for part in each.parts)
    keys = [value_key(source, part, columns.unknown_values(part.column)) for part in crossed]
    parts = count_in_parts(source, columns, keys=[cutoff_key(source, columns), *keys])
    if not any(tally.overall for key, tally in parts.items() if key[0] is not None):
        raise InputError("has no application with both a score and a decision to search on", source.name)
    return parts


class _Search:
    def __init__(
        self,
        parts: dict[tuple[Any, ...], Tally],
        columns: Columns,
        policies: Sequence[Policy],
        request: Request,
        file: str,
    ) -> None:
        self.columns, self.policies, self.request = columns, policies, request
        self.settings = Settings(columns=_with_a_decision(columns))
        self.evidence = measure_tally(add_up(parts.values()), self.settings, _NOT_JUDGED, ModelIdentity())
        refuse_backwards(self.evidence, file)
        self.results = judge(self.evidence, policies, Dossier(), _NO_DOSSIER_NEEDS_A_TIME).results

        self.cells = Cells.of(parts, columns.attribute_names, higher_is_better=columns.score_means != "default")
        self.fitted, self.held_out = self.cells.halves(request.seed)
        self.asked = list(questions(policies, columns.attribute_names))
        self.fixed = [
            each
            for each in self.results
            if not depends_on_cutoff(each.metric) or any(cause.cause == "missing-attribute" for cause in each.obstacles)
        ]
        self.has_outcomes = self._has_outcomes()
        self.objective = self._objective()
        self.limits = limits_of(self.asked, self.fitted, self.cells, self.has_outcomes)
        self.searched = [each for each in self.asked if any(limit.question is each for limit in self.limits)]

    def run(self, identity: Callable[[], DataIdentity]) -> Remedies:
        proposer = Proposer(self.fitted, self.cells, self.limits, self.objective, self.request)
        candidates = list(self._judged(list(proposer.common())))
        if failed := [each.margin or 0 for each in candidates if each.cutoff_outcome == "fail"]:
            tried = [each.cutoff for each in candidates]
            steps = (step for each in proposer.common_after(max(failed)) for step in self._judged([each]))
            candidates += islice(
                (each for each in steps if each.cutoff_outcome != "fail" and each.cutoff not in tried), 1
            )
        if all(each.cutoff_outcome == "fail" for each in candidates):
            fairest = proposer.fairest()
            if self.cells.cutoffs[fairest.place] not in [each.cutoff for each in candidates]:
                candidates += self._judged([fairest])
        if self.request.per_group:
            candidates += self._judged(list(proposer.per_group(self.request.per_group)))
        candidates.sort(key=self._rank)

        present, best = self._present(), candidates[0]
        changeable = same_rules(best.results, best.held_out)
        drawn = limits_of(self.asked, self.cells, self.cells, self.has_outcomes)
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
        found = notes.on_search(remedies, self.evidence, self.has_outcomes, cut_short=proposer.cut_short)
        return remedies.but(notes=list(found))

    def _has_outcomes(self) -> bool:
        """Whether they are known on both sides, as it takes to say what another cut-off would have done."""
        cells, approved = self.cells, self.cells.was_approved
        if not _has_decisions(self.columns):
            running = cells.running(cells.sums[0], None)[0]
            approved = cells.place <= (running >= running[-1] / 2).argmax()
        totals = cells.totals(approved)
        lacking = any(lacking_outcomes(totals, policy.evidence) for policy in self.policies)
        return totals.value("accuracy") is not None and not lacking

    def _objective(self) -> Objective:
        if self.request.stakes and not self.has_outcomes:
            raise InputError(
                "profit needs the outcomes of both the approved and the declined."
                " Give data that has them, with --good-payer COL=VALUE, or leave out --gain and --loss"
            )
        if self.request.stakes:
            return "profit"
        return "changed" if _has_decisions(self.columns) else "accuracy" if self.has_outcomes else "strictness"

    def _utility(self, approved: Flags) -> Utility:
        present = _has_decisions(self.columns)
        return utility_of(self.cells, approved, self.request.stakes, outcomes=self.has_outcomes, present=present)

    def _present(self) -> Present | None:
        if not _has_decisions(self.columns):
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
        misses = [pressure(each) for each in judged if each.outcome == "fail"]
        worth = {
            "profit": candidate.profit or 0,
            "changed": -(candidate.changed or 0),
            "accuracy": candidate.accuracy or 0,
            "strictness": -candidate.approval_rate,
        }
        return _RANKS[candidate.cutoff_outcome], max(misses, default=0), -worth[self.objective]
