"""A verdict in one sentence: who is harmed, and by how much. It never says that a model is lawful.

It is worded from the results' statements, so that of a page's verdict names nobody whom the page hides.
"""

from collections.abc import Iterable
from typing import NamedTuple

from fairpolicy.core.formatting import capitalised, joined, percentage_points, quoted, version_name
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.messages.causes import causes_of, is_measured
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.evidence.metrics.registry import BIAS, ECE, FPR, GAPS, MEASURES, METRICS, OVERRIDES, RATES, TPR
from fairpolicy.schemas.verdict import Result, Verdict

_APPROVED = {"approval_rate": "applicants", TPR: "good payers", FPR: "bad payers"}
_SHARES = {*RATES, *OVERRIDES, ECE, BIAS}


class Harm(NamedTuple):
    """A figure that is beyond its limit."""

    result: Result
    measure: str
    figures: dict[str, float]
    """By group, the disadvantaged first."""
    estimate: str = ""
    """Where the groups are estimated, "weighted" or "linear"."""

    @property
    def size(self) -> float:
        return max(self.figures.values()) - min(self.figures.values())

    @property
    def gravity(self) -> tuple[bool, bool, float]:
        """Being declined comes first. Bad payers who are declined lose less than other applicants do."""
        in_approvals = self.measure in _APPROVED and len(self.figures) == 2
        return in_approvals and self.measure != FPR, self.measure in _SHARES, self.size


def harm_of(result: Result) -> Harm | None:
    estimate = "weighted" * any(each.code == "linear-estimate" for each in result.statements)
    for note in result.statements:
        if note.code == "linear-estimate":
            estimate = "linear"
        if note.code == "figure" and note.fields["side"] in ("over", "under") and note.fields["groups"]:
            return Harm(result, note.fields["measure"], note.fields["groups"], estimate)
    return None


def headline(verdict: Verdict) -> str:
    counting = [each for each in verdict.results if not each.warning]
    if verdict.outcome == "fail":
        return _of_failures([each for each in counting if each.outcome == "fail"])
    # A gap that rests on a handful of people, or on unsound outcomes, is no headline.
    doubtful = (each for each in counting if each.outcome == "inconclusive" and not causes_of(each))
    for results, remark in (
        (doubtful, "It is not settled whether that is beyond the limit."),
        ((each for each in counting if each.outcome == "waived"), "That is beyond the limit, and is waived."),
        ((each for each in verdict.results if each.outcome == "fail"), "The policy makes that only a warning."),
    ):
        if harm := _gravest(results):
            return f"{_in_words(harm)} {remark}"
    return _without_harm(verdict)


def _without_harm(verdict: Verdict) -> str:
    name = version_name(verdict.model.name, verdict.model.version) if verdict.model.name else "The model"
    gaps = [each for each in verdict.results if each.metric in GAPS and each.limit is not None]
    within = f"{name} keeps every gap between groups within its limit"
    is_within = bool(gaps) and all(each.outcome == "pass" for each in gaps)
    if verdict.outcome == "inconclusive":
        shown = f"{within}, but" if is_within else "No group is shown to be harmed, but" if gaps else ""
        return f"{shown} the evidence is not enough for a pass." if shown else "The evidence is not enough for a pass."
    if any(each.outcome == "waived" for each in verdict.results):
        return f"{name} passes only with a waiver."
    return f"{within}." if is_within else f"{name} meets every rule that is required of it."


def _of_failures(failures: list[Result]) -> str:
    measured = [each for each in failures if is_measured(each)]
    harm = _gravest(measured)
    first = harm.result if harm else (measured or failures)[0]
    if harm:
        text = _in_words(harm)
    elif first.attribute and measured:
        text = f"By {first.scope}, a group is beyond the limit of {first.rule}."
    else:
        text = in_words(*first.statements[:1], commands=False) or first.message
    others = list(dict.fromkeys(it.attribute for it in measured if it.attribute and it.attribute != first.attribute))
    return f"{text} The model also fails by {joined(others, 4)}." if others else text


def _gravest(results: Iterable[Result]) -> Harm | None:
    return max(filter(None, map(harm_of, results)), key=lambda each: each.gravity, default=None)


def _in_words(harm: Harm) -> str:
    result = harm.result
    text = _of_gap(harm) if METRICS[result.metric].is_gap else _of_one_group(harm)
    if harm.estimate:
        text += f", on the {harm.estimate} estimate"
    if result.attribute:
        return f"By {result.scope}, {text}."
    return f"In {result.segment}, {text}." if result.segment else capitalised(f"{text}.")


def _of_gap(harm: Harm) -> str:
    (harmed, own), (other, theirs) = ((quoted(name), value) for name, value in harm.figures.items())
    measure, label, size = harm.measure, MEASURES[harm.measure].label, percentage_points(harm.size)
    if measure in _APPROVED:
        return f"{_APPROVED[measure]} in {harmed} are approved {size} less often than those in {other}"
    if measure == BIAS:
        return f"the score is {size} harsher on {harmed} than on {other}, given how they repay"
    if measure in _SHARES:
        return f"the {label} is {size} {'higher' if own > theirs else 'lower'} for {harmed} than for {other}"
    return f"the {label} is {figure_text(measure, own)} for {harmed}, and {figure_text(measure, theirs)} for {other}"


def _of_one_group(harm: Harm) -> str:
    ((name, value),), limit = harm.figures.items(), harm.result.limit
    assert limit is not None
    whose, label = quoted(name) if harm.result.attribute else "all applicants", MEASURES[harm.measure].label
    if harm.measure not in _SHARES:
        return f"the {label} of {whose} is {figure_text(harm.measure, value)}, which is beyond its limit"
    side = "over" if value > limit else "under"
    return f"the {label} of {whose} is {percentage_points(abs(value - limit))} {side} its limit"
