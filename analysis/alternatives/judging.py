"""Each trial put before the engine, priced against the baseline, and ranked."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairpolicy.analysis.comparison import compare_evidence, is_one_sided, utility_figures
from fairpolicy.analysis.contest.comparing import RATE_SLACK
from fairpolicy.analysis.contest.entrants import Applicants, Entrant
from fairpolicy.analysis.contest.paired import Pairing
from fairpolicy.core.errors import DataError
from fairpolicy.engine.judge import judge_figures, overall_outcome
from fairpolicy.engine.limits import allowance_used
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.sufficiency import has_support
from fairpolicy.evidence.metrics.attribute import AttributeCounts, attributes_of
from fairpolicy.evidence.metrics.formulas import Calibration
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records.search import Focus, Method, Move, Unmet
from fairpolicy.schemas.results.alternatives import Alternative
from fairpolicy.schemas.results.remediation import Stakes
from fairpolicy.schemas.verdict import WORST_FIRST, Result

_MOST_ATTRIBUTES_AIMED_AT = 3
_MOST_AUC_FOR_SAFETY = 0.02
_UTILITY = {"auc": "auc", "accuracy": "accuracy", "bad_rate": "bad_rate_among_approved", "profit": "profit"}


class Origin(NamedTuple):
    method: Method
    settings: dict[str, Any]
    uses_attribute: bool | None


def _gaps_to_close(results: Sequence[Result]) -> list[Result]:
    """The gap that is furthest beyond its limit or closest to it, then the worst of each other attribute in breach."""

    def urgency(result: Result) -> tuple[bool, bool, bool, float]:
        fails, is_rate = result.outcome == "fail" and not result.warning, METRICS[result.metric].depends_on_cutoff
        return fails and is_rate, fails, is_rate, allowance_used(result)

    measured = [each for each in results if METRICS[each.metric].is_gap and None not in (each.limit, each.value)]
    worst: dict[str | None, Result] = {}
    for each in sorted(measured, key=urgency, reverse=True):
        if not worst or each.outcome == "fail" or (each.may_breach and METRICS[each.metric].depends_on_cutoff):
            worst.setdefault(each.attribute, each)
    return list(worst.values())[:_MOST_ATTRIBUTES_AIMED_AT]


def _attribute_of(gap: Result, evidence: Evidence) -> AttributeCounts:
    part = evidence.of_segment(gap.segment) if gap.segment else evidence
    [attribute] = (each for each in attributes_of(part).values() if each.name == gap.attribute)
    return attribute


def counts_behind(gap: Result, evidence: Evidence) -> list[GroupCounts]:
    """Of the two groups that a result names."""
    groups = _attribute_of(gap, evidence).groups
    return [groups[name] for name in gap.groups]


def is_safe(results: Sequence[Result]) -> bool:
    """Noise only ever adds to a calibration error, so there an estimate within the limit is caution enough."""

    def errs_upwards(result: Result) -> bool:
        formulas = (MEASURES[each].formula for each in METRICS[result.metric].measures)
        return any(isinstance(each, Calibration) and each.absolute for each in formulas)

    in_doubt = (each for each in results if each.marginal and not each.warning and not errs_upwards(each))
    return overall_outcome(results) == "pass" and not any(in_doubt)


class Scoreboard:
    def __init__(
        self,
        applicants: Applicants,
        policies: Sequence[Policy],
        stakes: Stakes | None,
        baseline: Entrant,
        rate: float,
        file: str,
    ) -> None:
        self._applicants, self._policies, self._stakes, self._baseline = applicants, policies, stakes, baseline
        self._needs, self._pairing = strictest_needs(policies), Pairing(applicants, baseline, stakes)
        results = judge_figures(baseline.evidence, policies)
        self._rate, self._one_sided = rate, is_one_sided(baseline.evidence, self._needs)
        self._supported = self._supported_groups(results)
        self._steady: list[list[Result]] = []
        if not (gaps := _gaps_to_close(self._without_small_groups(results, baseline.evidence))):
            why = next((f" {each.message}" for each in results if each.outcome != "pass"), "")
            raise DataError(f"no gap that the policies limit can be measured, so there is none to close.{why}", file)
        self._focus, self._rests_on = gaps[0], np.inf
        self.trials: list[Alternative] = []

    def _supported_groups(self, results: Sequence[Result]) -> dict[tuple[str | None, ...], list[str]]:
        """By result of the baseline, the groups that have enough applicants, where some others have not."""
        found: dict[tuple[str | None, ...], list[str]] = {}
        needs = {each.name: each.evidence for each in self._policies}
        for gap in results:
            if METRICS[gap.metric].is_gap and any(each.cause == "small-group" for each in gap.obstacles):
                groups, measures = _attribute_of(gap, self._baseline.evidence).groups, METRICS[gap.metric].measures
                sizes = {name: min(map(counts.support, measures)) for name, counts in groups.items()}
                if len(large := [name for name in sizes if has_support(sizes[name], needs[gap.policy])]) > 1:
                    found[gap.key] = large
        return found

    def _without_small_groups(self, results: Sequence[Result], evidence: Evidence) -> list[Result]:
        """A few applicants would swing a gap from trial to trial. They still count in each trial's outcome."""
        rules = {(policy.name, rule.id): (policy, rule) for policy in self._policies for rule in policy.rules}

        def steadied(gap: Result) -> Result:
            if gap.key not in self._supported or gap.value is None or gap.attribute is None:
                return gap
            policy, rule = rules[gap.policy, gap.rule]
            large = _attribute_of(gap, evidence).among(self._supported[gap.key])
            return judge_attribute(policy, rule.for_attribute(gap.attribute), large).but(segment=gap.segment)

        return [*map(steadied, results)]

    def gaps_to_close(self, trial: Alternative) -> list[Result]:
        return _gaps_to_close(self._steady[trial.number])

    def add(self, entrant: Entrant, origin: Origin) -> Alternative:
        """The baseline comes first."""
        assert entrant.score
        assert entrant.cutoff is not None
        evidence, reach = entrant.evidence, partial(self._pairing.reach, entrant)
        results = judge_figures(evidence, self._policies)
        worth = utility_figures(evidence, self._needs, self._stakes, one_sided=self._one_sided)
        steady, rate = self._without_small_groups(results, evidence), self._applicants.share_of(entrant.approved)
        off_rate = abs(rate - self._rate) > RATE_SLACK
        gap = next((each for each in steady if each.key == self._focus.key and each.value is not None), None)
        if gap:
            sizes = (each.support(it) for each in counts_behind(gap, evidence) for it in METRICS[gap.metric].measures)
            self._rests_on = min(self._rests_on, *sizes)
        intervals, changes = {}, []
        if self.trials:
            compared = compare_evidence(self._baseline.evidence, evidence, self._needs, self._stakes, reach)
            changes, by_metric = (
                [*compared.gaps, *compared.utility],
                {it.metric: it.interval for it in compared.utility},
            )
            intervals = {name: by_metric.get(_UTILITY[name]) for name in ("auc", "bad_rate", "profit")}
            if gap and gap.value is not None and self._focus.value is not None:
                half = reach(gap.metric, gap.attribute, [*gap.groups, *self._focus.groups], gap.segment)
                change = gap.value - self._focus.value
                intervals["gap"] = None if half is None else (change - half, change + half)
        unmet = sorted((it for it in results if it.outcome != "pass" and not it.warning), key=lambda it: it.outcome)
        figures = {name: figure.value for name, metric in _UTILITY.items() if (figure := worth.get(metric))}
        trial = {
            "number": len(self.trials),
            "score_means": entrant.score.means,
            "cutoff": entrant.cutoff,
            "approval_rate": rate,
            "off_rate": off_rate,
            "gap": gap and gap.value,
            "intervals": {name: each for name, each in intervals.items() if each},
            "outcome": overall_outcome(results),
            "safe": is_safe(results) and not off_rate,
            "unmet": [{name: getattr(each, name) for name in Unmet.model_fields} for each in unmet],
            "moves": list(self._moves(entrant)) if self.trials else [],
        }
        added = Alternative.model_validate(
            origin._asdict() | figures | trial | {"results": results, "changes": changes}
        )
        self._steady[added.number :] = [steady]
        self.trials.append(added)
        return added

    def _moves(self, entrant: Entrant) -> Iterator[Move]:
        rows, before, after = self._applicants.rows, self._baseline.approved, entrant.approved
        sides = np.ones(len(rows), bool), after & ~before, before & ~after
        counted: dict[tuple[str, str], Sequence[float]] = {}
        for attribute, (codes, names) in rows.groups.items():
            sums = np.array([np.bincount(codes[side & (codes >= 0)], minlength=len(names)) for side in sides])
            counted |= {(attribute, name): each for name, each in zip(names, sums.T.tolist(), strict=True)}
        for attribute, groups in rows.probabilities.items():
            counted |= {
                (attribute, name): [round(float(it @ side), 1) for side in sides] for name, it in groups.items()
            }
        for (attribute, group), (applicants, gain, lose) in counted.items():
            if applicants:
                yield Move(attribute=attribute, group=group, applicants=applicants, gain=gain, lose=lose)

    def conclusions(self) -> dict[str, Any]:
        """The fields of the result that depend on all the trials."""
        alike = [each for each in self.trials if not each.off_rate]
        trials = [
            each.but(on_frontier=not each.off_rate and not any(self._beats(it, each) for it in alike))
            for each in self.trials
        ]
        nearest = min(alike or trials[:1], key=lambda each: _distance(each, self._steady[each.number]))

        def best(among: list[Alternative]) -> int | None:
            # Where the baseline will do, a slightly better figure is not worth a change of model.
            return max(among, key=lambda each: (each.number == 0, _worth(each))).number if among else None

        cheapest, safe = best([it for it in trials if it.passes]), best([it for it in trials if it.safe])
        facts = {name: getattr(self._focus, name, None) for name in Focus.model_fields}
        return {
            "focus": Focus.model_validate(facts | {"rests_on": round(float(self._rests_on), 1)}),
            "baseline": trials[0],
            "candidates": trials[1:],
            "cheapest": cheapest,
            "safe": safe,
            "nearest": nearest.number if cheapest is None else None,
            "chosen": safe if safe is not None and _is_worth_it(trials[safe], trials[cheapest or 0]) else cheapest or 0,
        }

    def _beats(self, one: Alternative, other: Alternative) -> bool:
        def merits(trial: Alternative) -> list[float | None]:
            sign = 1 if self._focus.bound == "at_least" else -1
            signed = [(trial.auc, 1), (trial.bad_rate, -1), (trial.profit, 1)]
            gap = -np.inf if trial.gap is None else trial.gap * sign
            return [gap, *(None if value is None else value * sign for value, sign in signed)]

        both = zip(merits(one), merits(other), strict=True)
        pairs = [(mine, its) for mine, its in both if mine is not None and its is not None]
        return all(mine >= its for mine, its in pairs) and any(mine > its for mine, its in pairs)


def _is_worth_it(safe: Alternative, cheapest: Alternative) -> bool:
    """A model that hardly ranks anybody is very safe, and nobody would want it chosen for them."""
    return (cheapest.auc or 0) - (safe.auc or 0) <= _MOST_AUC_FOR_SAFETY


def _worth(trial: Alternative) -> tuple[float, float]:
    return -np.inf if trial.profit is None else trial.profit, trial.auc or 0


def _distance(trial: Alternative, results: Sequence[Result]) -> tuple[float, ...]:
    """From a pass. A calibration error that may be noise is much the same in every trial, and does not count."""
    in_breach = [
        allowance_used(each)
        for each in results
        if not each.warning and None not in (each.limit, each.value)
        if each.outcome == "fail" or (each.may_breach and METRICS[each.metric].depends_on_cutoff)
    ]
    return -WORST_FIRST.index(trial.outcome), max(in_breach, default=0), *(-each for each in _worth(trial))
