"""Each trial put before the engine, priced against the baseline, and ranked."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairpolicy.analysis.comparison import compare_evidence, utility_figures
from fairpolicy.analysis.contest.entrants import Applicants, Entrant
from fairpolicy.analysis.contest.paired import Pairing
from fairpolicy.core.errors import DataError
from fairpolicy.engine.judge import judge_figures, overall_outcome
from fairpolicy.engine.limits import allowance_used
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.evidence.metrics.attribute import attributes_of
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


def gaps_to_close(results: Sequence[Result]) -> list[Result]:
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


def counts_behind(gap: Result, evidence: Evidence) -> list[GroupCounts]:
    """Of the two groups that a result names."""
    part = evidence.of_segment(gap.segment) if gap.segment else evidence
    [attribute] = (each for each in attributes_of(part).values() if each.name == gap.attribute)
    return [attribute.groups[name] for name in gap.groups]


def is_safe(results: Sequence[Result]) -> bool:
    """Noise only ever adds to a calibration error, so there an estimate within the limit is caution enough."""

    def errs_upwards(result: Result) -> bool:
        formulas = (MEASURES[each].formula for each in METRICS[result.metric].measures)
        return any(isinstance(each, Calibration) and each.absolute for each in formulas)

    in_doubt = (each for each in results if each.marginal and not each.warning and not errs_upwards(each))
    return overall_outcome(results) == "pass" and not any(in_doubt)


class Scoreboard:
    def __init__(
        self, applicants: Applicants, policies: Sequence[Policy], stakes: Stakes | None, baseline: Entrant, file: str
    ) -> None:
        self._applicants, self._policies, self._stakes, self._baseline = applicants, policies, stakes, baseline
        self._needs, self._pairing = strictest_needs(policies), Pairing(applicants, baseline, stakes)
        results = judge_figures(baseline.evidence, policies)
        if not (gaps := gaps_to_close(results)):
            why = next((f" {each.message}" for each in results if each.outcome != "pass"), "")
            raise DataError(f"no gap that the policies limit can be measured, so there is none to close.{why}", file)
        self._focus, self._rests_on = gaps[0], np.inf
        self.trials: list[Alternative] = []

    def add(self, entrant: Entrant, origin: Origin) -> Alternative:
        """The baseline comes first."""
        assert entrant.score
        assert entrant.cutoff is not None
        evidence, reach = entrant.evidence, partial(self._pairing.reach, entrant)
        results, worth = judge_figures(evidence, self._policies), utility_figures(evidence, self._needs, self._stakes)
        gap = next((each for each in results if each.key == self._focus.key and each.value is not None), None)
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
            "approval_rate": self._applicants.share_of(entrant.approved),
            "gap": gap and gap.value,
            "intervals": {name: each for name, each in intervals.items() if each},
            "outcome": overall_outcome(results),
            "safe": is_safe(results),
            "unmet": [{name: getattr(each, name) for name in Unmet.model_fields} for each in unmet],
            "moves": list(self._moves(entrant)) if self.trials else [],
        }
        added = Alternative.model_validate(
            origin._asdict() | figures | trial | {"results": results, "changes": changes}
        )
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
        trials = [each.but(on_frontier=not any(self._beats(it, each) for it in self.trials)) for each in self.trials]

        def best(among: list[Alternative]) -> int | None:
            # Where the baseline will do, a slightly better figure is not worth a change of model.
            return max(among, key=lambda each: (each.number == 0, _worth(each))).number if among else None

        cheapest, safe = best([it for it in trials if it.outcome == "pass"]), best([it for it in trials if it.safe])
        facts = {name: getattr(self._focus, name, None) for name in Focus.model_fields}
        return {
            "focus": Focus.model_validate(facts | {"rests_on": round(float(self._rests_on), 1)}),
            "baseline": trials[0],
            "candidates": trials[1:],
            "cheapest": cheapest,
            "safe": safe,
            "nearest": min(trials, key=_distance).number if cheapest is None else None,
            "chosen": safe if safe is not None and _is_worth_it(trials[safe], trials[cheapest or 0]) else cheapest or 0,
        }

    def _beats(self, one: Alternative, other: Alternative) -> bool:
        def merits(trial: Alternative) -> list[float]:
            sign = 1 if self._focus.bound == "at_least" else -1
            signed = [(trial.gap, sign), (trial.auc, 1), (trial.bad_rate, -1), (trial.profit, 1)]
            return [-np.inf if value is None else value * sign for value, sign in signed]

        pairs = list(zip(merits(one), merits(other), strict=True))
        return all(mine >= its for mine, its in pairs) and any(mine > its for mine, its in pairs)


def _is_worth_it(safe: Alternative, cheapest: Alternative) -> bool:
    """A model that hardly ranks anybody is very safe, and nobody would want it chosen for them."""
    return (cheapest.auc or 0) - (safe.auc or 0) <= _MOST_AUC_FOR_SAFETY


def _worth(trial: Alternative) -> tuple[float, float]:
    return -np.inf if trial.profit is None else trial.profit, trial.auc or 0


def _distance(trial: Alternative) -> tuple[float, ...]:
    """From a pass. A calibration error that may be noise is much the same in every trial, and does not count."""
    in_breach = [
        allowance_used(each)
        for each in trial.results
        if not each.warning and None not in (each.limit, each.value)
        if each.outcome == "fail" or (each.may_breach and METRICS[each.metric].depends_on_cutoff)
    ]
    return -WORST_FIRST.index(trial.outcome), max(in_breach, default=0), *(-each for each in _worth(trial))
