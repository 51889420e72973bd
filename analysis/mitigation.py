"""A choice, written as the mitigation section of a registration."""

from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import yaml

from fairpolicy.analysis.profit import UTILITY_LABELS
from fairpolicy.core.errors import DataError, WriteError
from fairpolicy.core.files import write_text
from fairpolicy.core.formatting import counted, joined, utility_text
from fairpolicy.engine.messages.verdict import VERBS, names_of
from fairpolicy.schemas.records.registration import COMMON_CUTOFF, NO_MITIGATION, Mitigation, MitigationNote
from fairpolicy.schemas.records.search import Search, Trial
from fairpolicy.schemas.records.tradeoff import TradeOff, TradeOffPoint, UtilityMeasure
from fairpolicy.schemas.results.comparison import Change, Comparison
from fairpolicy.schemas.results.remediation import OBJECTIVES, Candidate, Remedies, Reweighing, Utility, chance_text


def of_candidate(remedies: Remedies, candidate: Candidate) -> Mitigation:
    settings: dict[str, Any] = {"cutoff": candidate.cutoff}
    what = f"One cut-off of {candidate.cutoff:.15g} for everybody"
    if candidate.method != COMMON_CUTOFF:
        settings = {"attribute": candidate.attribute, "cutoffs": candidate.cutoffs, "otherwise": candidate.cutoff}
        what = f"A cut-off for each group of {candidate.attribute}"
    results = remedies.present.results if remedies.present else []
    failed = [each for each in results if each.outcome == "fail" and not each.warning]
    verb = VERBS | {"fail": "still misses"}
    sentences = [
        f"The decisions before failed {names_of(failed)}." if failed else "",
        f"{what} {verb[candidate.cutoff_outcome]} the rules of {joined(remedies.policies)} that a cut-off can change.",
    ]
    if candidate.cutoff_outcome == "pass":
        among = "pass" if candidate.cheapest else "pass with a margin for noise"
        sentences.append(f"Of the cut-offs that {among}, it has {OBJECTIVES[remedies.best_means]}.")
    if candidate.chance_of_passing is not None:
        sentences.append(f"Its chance of passing on new data is {chance_text(candidate.chance_of_passing)}.")
    return Mitigation(
        method=candidate.method,
        settings=settings,
        reason=" ".join(filter(None, sentences)),
        cost_in_utility=_cost(remedies.present, candidate),
        trade_off=candidate.trade_off,
    )


def of_search(search: Search) -> Mitigation:
    """Of its chosen trial. Where that is the baseline, the method is none, and the search is the reason."""
    baseline, chosen, focus = search.trials[0], search.trials[search.chosen], search.focus
    passing = sum(each.passes for each in search.trials[1:])
    verb, policies = VERBS | {"fail": "misses"}, joined(search.policies)
    sentences = [
        f"At an approval rate of {baseline.approval_rate:.1%}, the baseline {verb[baseline.outcome]} {policies}.",
        f"Of {counted(len(search.trials) - 1, 'alternative')} tried, {passing or 'none'} passed.",
        f"The chosen one ({chosen.label}) {verb[chosen.outcome]} the rules."
        if chosen.number
        else "The baseline stays.",
        f"Tied scores make it approve {chosen.approval_rate:.1%}, not {search.approval_rate:.1%}." * chosen.off_rate,
        "It uses a protected attribute in training, and none when it decides." if chosen.uses_attribute else "",
    ]
    measure = next(
        each for each in get_args(UtilityMeasure) if None not in (getattr(baseline, each), getattr(chosen, each))
    )

    def marked(trial: Trial) -> TradeOffPoint:
        if trial.gap is None:
            raise DataError(f"candidate {trial.number} has no figure for {focus.rule}, so it cannot be chosen")
        return point(trial.gap, getattr(trial, measure), trial.approval_rate, trial.cutoff)

    limit = focus.model_dump(include={"metric", "attribute", "rule", "limit", "bound"})
    costs = [
        _phrase(name, getattr(baseline, name), value) for name, value in chosen if name in UTILITY_LABELS and value
    ]
    auc = f" The AUC goes from {baseline.auc:.4f} to {chosen.auc:.4f}." if baseline.auc and chosen.auc else ""
    learner = {} if chosen.method == "score-column" else {"learner": search.learner}
    return Mitigation(
        method=chosen.method if chosen.number else NO_MITIGATION,
        settings={**learner, **chosen.settings} if chosen.number else {},
        reason=" ".join(filter(None, sentences)),
        cost_in_utility=f"The {joined(costs)}.{auc}" if chosen.number else None,
        trade_off=TradeOff(**limit, utility=measure, before=marked(baseline), chosen=marked(chosen), search=search),
    )


def _cost(before: Utility | None, after: Utility) -> str:
    phrases = [
        _phrase(measure, getattr(before, measure, None), value)
        for measure, value in after
        if measure in UTILITY_LABELS and value is not None
    ]
    changed = "" if after.changed is None else f" {after.changed:.1%} of decisions change."
    return f"The {joined(phrases)}.{changed}"


def _phrase(measure: str, before: float | None, after: float) -> str:
    if before is None:
        return f"{UTILITY_LABELS[measure]} is {utility_text(measure, after)}"
    if utility_text(measure, before) == utility_text(measure, after):
        return f"{UTILITY_LABELS[measure]} stays at {utility_text(measure, after)}"
    return f"{UTILITY_LABELS[measure]} goes from {utility_text(measure, before)} to {utility_text(measure, after)}"


def of_weights(reweighing: Reweighing) -> Mitigation:
    """Its cost is known only after retraining, from `compare`."""
    weights: dict[str, Any] = {}
    for each in reweighing.weights:
        weights.setdefault(each.group, {})[each.outcome] = each.weight
    return Mitigation(
        method="reweighing",
        settings={"attribute": reweighing.attribute, "weights": weights},
        reason=f"The training data is weighted so that repayment is independent of {reweighing.attribute}.",
    )


def of_comparison(comparison: Comparison) -> MitigationNote:
    """The trade-off is drawn for the attribute whose approval ratio was lowest before."""
    utility = {each.metric: pair for each in comparison.utility if (pair := _both(each))}
    ratios = [
        (pair, each.attribute, each.metric)
        for each in comparison.gaps
        if each.metric == "disparate_impact_ratio" and each.attribute and (pair := _both(each))
    ]
    if not ratios:
        raise DataError("the bundles have no attribute in common whose approval ratio can be compared")
    fairness, attribute, metric = min(ratios)
    measure = next(each for each in ("profit", "accuracy", "approval_rate") if each in utility)
    before, after = map(point, fairness, utility[measure], utility["approval_rate"])
    phrases = [_phrase(name, *pair) for name, pair in utility.items() if name in UTILITY_LABELS]
    gain = f"The approval ratio by {attribute} goes from {fairness[0]:.3f} to {fairness[1]:.3f}."
    drawn = {"metric": metric, "attribute": attribute, "utility": measure, "before": before, "chosen": after}
    return MitigationNote(cost_in_utility=f"The {joined(phrases)}. {gain}", trade_off=TradeOff.model_validate(drawn))


def _both(change: Change) -> tuple[float, float] | None:
    return (change.before.value, change.after.value) if change.before and change.after else None


def refuse_losing(path: Path) -> None:
    """An earlier choice may be replaced. A registration, or any other file, may not."""
    if not path.is_file():
        return
    with suppress(OSError), path.open("rb") as file:
        if any(line[:1] not in b" #\r\n" and line.strip() != b"mitigation:" for line in file):
            cause = "holds more than a mitigation section, and would be lost. Write to a file of its own"
            raise WriteError(cause, path)


def save_mitigation(note: MitigationNote, path: Path) -> None:
    """The file can be added to the end of a registration, or given to `model register` or `model attach`."""
    refuse_losing(path)
    section = {"mitigation": note.model_dump(mode="json", exclude_defaults=True)}
    write_text(path, yaml.safe_dump(section, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110))


def point(fairness: float, utility: float, approval_rate: float, cutoff: float | None = None) -> TradeOffPoint:
    rounded = (float(f"{each:.5g}") for each in (fairness, utility, approval_rate))
    return TradeOffPoint(**dict(zip(("fairness", "utility", "approval_rate"), rounded, strict=True)), cutoff=cutoff)
