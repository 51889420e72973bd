"""A verdict in one sentence: who is harmed, and by how much. It never says that a model is lawful.

It is worded from the results' statements, so that of a page's verdict names nobody whom the page hides.
"""

from collections.abc import Iterable
from typing import NamedTuple

from fairpolicy.core.formatting import capitalised, joined, percentage_points, quoted
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.messages.causes import is_measured, lacks_of
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.messages.verdict import subject_of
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
        """Of a gap, or else how far the one figure is from its limit."""
        ends = [*self.figures.values(), self.result.limit or 0]
        return abs(ends[0] - ends[1])

    @property
    def gravity(self) -> tuple[bool | float, ...]:
        """Being declined comes first. Bad payers who are declined lose less than other applicants do."""
        metric = METRICS[self.result.metric]
        is_declined = metric.is_gap and self.measure in _APPROVED and self.measure != FPR
        # A price and an amount have no unit in common but the standard deviation.
        size = (self.result.value or 0) if metric.standardized else self.size
        return is_declined, metric.is_by_attribute, self.measure in _SHARES, metric.is_gap, size


def harm_of(result: Result) -> Harm | None:
    estimate = "weighted" * any(each.code == "linear-estimate" for each in result.statements)
    for note in result.statements:
        if note.code == "linear-estimate":
            estimate = "linear"
        if note.code == "figure" and note.fields["side"] in ("over", "under") and note.fields["groups"]:
            return Harm(result, note.fields["measure"], note.fields["groups"], estimate)
    return None


def headline(verdict: Verdict) -> str:
    name = subject_of(verdict)
    if verdict.outcome == "fail":
        return _of_failures(name, failures_of(verdict))
    # A gap that rests on a handful of people, or on unsound outcomes, is no headline.
    sound = [each for each in verdict.results if not lacks_of(each)]
    for outcome, is_warning, remark in (
        ("inconclusive", False, "It is not settled whether that is beyond the limit."),
        ("waived", False, "That is beyond the limit, and is waived."),
        ("fail", True, "The policy makes that only a warning."),
    ):
        if harm := gravest(harm_of(it) for it in sound if (it.outcome, it.warning) == (outcome, is_warning)):
            return f"{harm_in_words(harm)}. {remark}"
    return _without_harm(name, verdict, sound)


def failures_of(verdict: Verdict) -> list[Result]:
    return [each for each in verdict.results if each.outcome == "fail" and not each.warning]


def _without_harm(name: str, verdict: Verdict, sound: list[Result]) -> str:
    gaps = [each for each in verdict.results if each.metric in GAPS and each.limit is not None]
    within = f"{name} keeps every gap between groups within its limit"
    is_within = bool(gaps) and all(each.outcome == "pass" for each in gaps)
    if verdict.outcome == "inconclusive":
        # A breach is left here if a page withholds its figure.
        has_breach = any(is_measured(it) and it.attribute and it.outcome in ("fail", "waived") for it in sound)
        if has_breach or not (is_within or any(each.value is not None for each in gaps)):
            return "The evidence is not enough for a pass."
        shown = within if is_within else "No group is shown to be harmed"
        return f"{shown}, but the evidence is not enough for a pass."
    if any(each.outcome == "waived" for each in verdict.results):
        return f"{name} passes only with a waiver."
    return f"{within}." if is_within else f"{name} meets every rule that is required of it."


def _of_failures(name: str, failures: list[Result]) -> str:
    measured = [each for each in failures if is_measured(each)]
    harm = gravest(map(harm_of, measured))
    first = harm.result if harm else (measured or failures)[0]
    if harm:
        text = f"{harm_in_words(harm)}."
    elif first.attribute and measured:
        text = f"By {first.scope}, a group is beyond the limit of {first.rule}."
    else:
        # Its first statement may be only a fact, such as a number of days.
        where = f" in {first.segment}" if first.segment else ""
        text = f"{name} fails {first.rule}{where}. {in_words(*first.statements[:1], commands=False) or first.message}"
    others = _other_scopes(first, measured)
    return f"{text} The model also fails by {joined(others, 4)}." if others else text


def _other_scopes(first: Result, failures: list[Result]) -> list[str]:
    """An attribute's segments are named only where it does not fail among all applicants."""
    overall = {each.attribute for each in failures if not each.segment}
    named = (each for each in failures if each.attribute and not (each.segment and each.attribute in overall))
    whole = " overall" if first.segment else ""
    return list(dict.fromkeys(it.scope + whole * (not it.segment) for it in named if it.scope != first.scope))


def gravest(harms: Iterable[Harm | None]) -> Harm | None:
    return max(filter(None, harms), key=lambda each: each.gravity, default=None)


def harm_in_words(harm: Harm, *, past: bool = False) -> str:
    """A sentence without its full stop."""
    result, verbs = harm.result, ("was", "were") if past else ("is", "are")
    text = _of_gap(harm, *verbs) if METRICS[result.metric].is_gap else _of_one_group(harm, verbs[0])
    if harm.estimate:
        text += f", on the {harm.estimate} estimate"
    if result.attribute:
        return f"By {result.scope}, {text}"
    return f"In {result.segment}, {text}" if result.segment else capitalised(text)


def _of_gap(harm: Harm, is_: str, are: str) -> str:
    (harmed, own), (other, theirs) = ((_with_ties(name, harm), value) for name, value in harm.figures.items())
    measure, size = harm.measure, percentage_points(harm.size)
    subject = f"the {MEASURES[measure].label} {is_}"
    if measure in _APPROVED:
        return f"{_APPROVED[measure]} in {harmed} {are} approved {size} less often than those in {other}"
    if measure == BIAS:
        return f"the score {is_} {size} harsher on {harmed} than on {other}, given how they repay"
    if measure in _SHARES:
        return f"{subject} {size} {'higher' if own > theirs else 'lower'} for {harmed} than for {other}"
    return f"{subject} {figure_text(measure, own)} for {harmed}, and {figure_text(measure, theirs)} for {other}"


def _with_ties(group: str, harm: Harm) -> str:
    """With the groups that have the very same figure, which is told only of the first estimate."""
    ties = (it.fields for it in harm.result.statements if it.code == "tied" and harm.estimate != "linear")
    others = [name for it in ties if (it["group"], it["measure"]) == (group, harm.measure) for name in it["others"]]
    return joined([quoted(name) for name in (group, *others)], 3)


def _of_one_group(harm: Harm, is_: str) -> str:
    ((name, value),), limit = harm.figures.items(), harm.result.limit
    assert limit is not None
    whose = quoted(name) if harm.result.attribute else "all applicants"
    subject = f"the {MEASURES[harm.measure].label} of {whose} {is_}"
    if harm.measure not in _SHARES:
        return f"{subject} {figure_text(harm.measure, value)}, which is beyond its limit"
    return f"{subject} {percentage_points(harm.size)} {'over' if value > limit else 'under'} its limit"
