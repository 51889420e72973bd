"""An investigation in words: its finding, its notes and its figures, the same in the terminal and on the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairpolicy.core.formatting import capitalised, count, joined, quoted
from fairpolicy.core.messages import Spelling, as_option
from fairpolicy.engine.messages.catalogue import CATALOGUE, in_words
from fairpolicy.engine.messages.catalogue.wording import Wording
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.evidence.metrics.registry import FPR, MEANS, MEASURES, OVERRIDES, TPR
from fairpolicy.schemas.base import Interval, Note
from fairpolicy.schemas.results.investigation import (
    APPROVALS,
    SIGNIFICANCE,
    Controlled,
    Driver,
    DriverFit,
    ExplainedGap,
    GroupComparison,
    Investigation,
    is_same_pair,
)


def _separation(controls: Sequence[str]) -> str:
    which = f"The levels of {joined(list(controls))}" if controls else "The controls"
    return (
        f"{which} alone decide who is approved (separation), so nothing is left to compare. A score that gives the"
        " decision is no control."
    )


def _deciding_levels(controls: Sequence[str]) -> str:
    return (
        f"In some level of {joined(list(controls)) or 'the controls'}, everybody has the same decision. Those"
        " applicants count with a gap of 0 after controls."
    )


def _rule_fails(policy: str, rule: str, attribute: str | None, segment: str | None, **_: object) -> str:
    """It names no group and no segment, either of which may be too small for a page."""
    where = f" by {attribute}" * bool(attribute) + " in a segment" * bool(segment)
    return f"The rule {rule} of {policy} fails{where}."


def _controls_are_proxies(attribute: str, group: str, reference: str, aucs: Sequence[tuple[str, float]]) -> str:
    controls = joined([f"{name} (AUC {auc:.2f})" for name, auc in aucs])
    return f"Among the controls, {controls} can tell {quoted(group)} from {quoted(reference)} of {attribute}."


_WORDINGS = {
    "rule-fails": Wording(_rule_fails),
    "controls-are-proxies": Wording(_controls_are_proxies),
    "contributions-rescaled": Wording(
        "The contributions were multiplied by {factor:.4g}, which makes them add up to the score almost exactly."
    ),
    "too-few-to-control": Wording("The group or its reference has fewer than {least} applicants to fit."),
    "too-few-of-a-decision": Wording(
        "The group or its reference has fewer than {least} approved or fewer than {least} declined to fit, which is"
        " separation or close to it."
    ),
    "too-many-terms": Wording("The controls have too many levels for so few applicants.", "Name fewer, or use bands."),
    "collinear-controls": Wording("The controls {controls!j} are collinear: one follows from the rest.", "Drop one."),
    "no-overlap": Wording(
        "The two groups hardly overlap in the controls, so there are too few like applicants to compare."
        " A control may be a proxy for the group."
    ),
    "separation": Wording(_separation),
    "controls-can-be-proxies": Wording(
        "A control can itself be a proxy for a group, or the result of earlier discrimination. A gap that the controls"
        " explain is not thereby justified, and one that remains may come from a factor that was left out."
    ),
    "constant-controls": Wording("The same for every applicant, and so no control: {controls!j}."),
    "deciding-levels": Wording(_deciding_levels),
    "controls-sampled": Wording("The gaps after controls rest on a random sample of {rows:,} rows (seed {seed})."),
    "counts-too-many": Wording("The table of counts has too many rows to hold, so no gap after controls is given."),
    "rows-fetched": Wording(
        "For the controls and drivers, rows were fetched into memory, without their ids. None was stored."
    ),
    "drivers-sampled": Wording("The drivers rest on a random sample of {rows:,} rows (seed {seed})."),
    "too-few-for-drivers": Wording("There are too few applicants for so many features, so no drivers are given."),
    "groups-without-drivers": Wording("A group of fewer than {least} scored rows gets no drivers."),
    "poor-fit": Wording(
        "The features explain only {r_squared:.0%} of the score's variance, so the shares are rough. The model may"
        " have other inputs, or features that act together.",
        "Name all of its features, or give {@contributions}.",
    ),
    "poor-fit-of-decisions": Wording(
        "With no score, the features were fitted to the decisions, and explain {r_squared:.0%} of their variance."
    ),
    "contributions-do-not-add-up": Wording(
        "The contributions explain only {r_squared:.0%} of the score's variance, so no drivers are given.",
        "Give those of every feature, from the model that gave this score.",
    ),
    "tangled-features": Wording("Too correlated to tell apart, so read their shares together: {pairs!j}."),
    "no-repayment-auc": Wording("Without enough outcomes, nothing shows how well a feature predicts repayment."),
    "features-absent": Wording("The data lacks registered features, whose part is unexplained: {features!j}."),
    "not-registered": Wording(
        "Version {version!q} of {model!q} is not registered, so its features are not known.", "Give {@features:COL}."
    ),
    "nobody-to-compare": Wording("{attribute} has no two groups to compare."),
    "unsound-outcomes": Wording(
        "For some groups of {attribute}, outcomes are missing or known mostly for one decision, so their approval of"
        " good and of bad payers is not compared."
    ),
    "estimated-not-explained": Wording(
        "For {attribute}, the gap and its p-value are those of the weighted estimate, and so understate. Shortfalls,"
        " controls, drivers and the split by segment need each applicant's group, and are not given."
    ),
    "effective-counts": Wording(
        "With weights or estimated groups, p-values rest on the effective numbers of applicants, and are not exact."
    ),
    "no-overrides": Wording("No overrides were found to compare."),
    "score-turned": Wording("The mean score is that of 1 less {score}, so that higher is better."),
    "points-turned": Wording("The mean score is that of {score} with a minus sign, so that higher is better."),
    "no-cutoff-for-overrides": Wording("Overrides are not known without the cut-off.", "Give {@cutoff:X}."),
}
_CATALOGUE = CATALOGUE | _WORDINGS

TITLES = {
    APPROVALS: "Approval rate",
    TPR: "Good payers approved (TPR)",
    FPR: "Bad payers approved (FPR)",
    OVERRIDES[0]: "Overrides up",
    OVERRIDES[1]: "Overrides down",
}
TARGETS = {"score": "the score", "log_odds": "the score's log-odds", "decision": "the decisions"}


def note_text(note: Note, spelling: Spelling = as_option, *, commands: bool = True) -> str:
    return in_words(note, spelling=spelling, commands=commands, catalogue=_CATALOGUE)


def with_words(found: Investigation, spelling: Spelling = as_option) -> Investigation:
    return found.but(finding=finding(found), notes=[*dict.fromkeys(note_text(it, spelling) for it in found.caveats)])


def is_rate(measure: str) -> bool:
    return measure not in MEANS


def title(measure: str) -> str:
    return TITLES.get(measure) or capitalised(MEASURES[measure].label)


def value_text(measure: str, value: float) -> str:
    return figure_text(measure, value)


def gap_text(measure: str, gap: float) -> str:
    """A gap in a rate is in percentage points."""
    return f"{gap * 100:z.1f}" if is_rate(measure) else figure_text(measure, gap)


def interval_text(measure: str, interval: Interval) -> str:
    if is_rate(measure):
        return " to ".join(gap_text(measure, end) for end in interval)
    decimals = len(figure_text(measure, max(map(abs, interval))).partition(".")[2])
    return " to ".join(f"{end:z,.{decimals}f}" for end in interval)


def p_text(p_value: float) -> str:
    if p_value < 0.001:
        return "<0.001"
    # So that 0.0496 does not read as if it were not significant.
    return "0.049" if 0.049 < p_value < SIGNIFICANCE else f"{p_value:.3f}"


def share_text(share: float | None) -> str:
    return "" if share is None else f"{share:z.0%}"


def fit_text(fit: DriverFit) -> str:
    how = "An additive fit on binned features explains" if fit.method == "additive" else "The contributions explain"
    return f"{how} {fit.r_squared:.0%} of the variance of {TARGETS[fit.target]}."


def leading(found: Investigation) -> GroupComparison | None:
    """The comparison that the finding is about: one that fails a rule, or else the widest sure gap in approvals."""
    failed = _notes(found, "rule-fails")

    def weight(each: GroupComparison) -> tuple[float, ...]:
        size = abs(each.gap if each.measure == APPROVALS else each.standardized_mean_difference or each.gap)
        # A gap in the group's favour is one against the reference, and leads where it is much the larger.
        size /= 1 + (each.gap < 0)
        closeness = max((_closeness(each, it) for it in failed), default=0)
        usual = not each.is_aside, _is_sure(each), not each.segment, each.measure == APPROVALS, not each.is_small, size
        return closeness, *usual

    return max(found.comparisons, key=weight, default=None)


def _notes(found: Investigation, code: str) -> list[Mapping[str, Any]]:
    return [each.fields for each in found.caveats if each.code == code]


def _closeness(each: GroupComparison, failed: Mapping[str, Any]) -> int:
    """From 0, for another attribute, measure or segment, to 3. A rule's worst pair need not hold the reference."""
    if any(getattr(each, key) != failed[key] for key in ("attribute", "measure", "segment")):
        return 0
    others = [name for name in failed["groups"] if name != each.reference]
    return 3 if each.group in others[:1] else 2 if each.group in others else 1


def _is_sure(each: GroupComparison) -> bool:
    return each.is_significant or bool(each.controlled and each.controlled.is_significant)


def pairs_by_interest(found: Investigation) -> list[ExplainedGap]:
    """Those with shares of a gap: the leading pair, and then the widest gaps against a group."""
    lead, gaps = leading(found), found.driver_fit.gaps if found.driver_fit else []
    sure = (each for each in gaps if each.unexplained is not None)
    return sorted(sure, key=lambda each: (not (lead and is_same_pair(each, lead)), -each.gap))


def main_drivers(drivers: Sequence[Driver], most: int) -> tuple[list[Driver], list[Driver]]:
    """Those to name, which are the largest in either direction and each idle proxy, and the others."""
    largest = sorted(drivers, key=lambda each: -abs(each.part))[: most + (len(drivers) == most + 1)]
    named = [each for each in drivers if each in largest or each.is_idle_proxy]
    return named, [each for each in drivers if each not in named]


def finding(found: Investigation) -> list[str]:
    """The gap, what remains of it after the legitimate explanations, and what drives it."""
    if (lead := leading(found)) is None:
        return ["No two groups are large enough for a comparison to be shown."]
    return [_the_gap(lead, found), _what_remains(lead, found), _what_drives(lead, found)]


def _with_unit(measure: str, gap: float) -> str:
    return gap_text(measure, gap) + " percentage points" * is_rate(measure)


def _p_clause(p_value: float) -> str:
    return f"adjusted p {'< 0.001' if p_value < 0.001 else f'= {p_text(p_value)}'}"


def _the_gap(lead: GroupComparison, found: Investigation) -> str:
    own, other = (value_text(lead.measure, each) for each in (lead.value, lead.reference_value))
    figures = (
        f"the {MEASURES[lead.measure].label} is {own} for {quoted(lead.group)} and {other} for"
        f" {quoted(lead.reference)}, a gap of {_with_unit(lead.measure, abs(lead.gap))}"
    )
    figures += f" in favour of {quoted(lead.group)}" if lead.gap < 0 else ""
    details = [f"adverse impact ratio {lead.ratio:.2f}"] if lead.measure == APPROVALS and lead.ratio is not None else []
    if lead.linear_gap is not None:
        details.append(f"groups estimated, linear estimate {gap_text(lead.measure, abs(lead.linear_gap))}")
    details.append(_p_clause(lead.adjusted_p_value))
    failed = _notes(found, "rule-fails")
    own_rule = max(failed, key=lambda each: _closeness(lead, each), default=None)
    if own_rule and not _closeness(lead, own_rule):
        by = f" by {own_rule['attribute']}" * bool(own_rule["attribute"])
        opening = f"The rule {own_rule['rule']} fails{by}, on a figure that is not shown here; by {lead.attribute}"
    else:
        opening = f"By {lead.attribute}"
    opening += f" in the segment {quoted(lead.segment)}" if lead.segment else ""
    opening += f", where the rule {own_rule['rule']} fails" if own_rule and _closeness(lead, own_rule) else ""
    if lead.is_significant:
        people = lead.shortfall if lead.measure == APPROVALS else None
        shortfall = f" and a shortfall of {count(people)} approvals" if people and people >= 2 else ""
        return f"{opening}, {figures}{shortfall} ({', '.join(details)})."
    if failed or _is_sure(lead):
        return f"{opening}, {figures} that could be chance ({', '.join(details)})."
    # Those of groups that never lead are in the tables.
    nothing = "No gap that the policies count" if any(map(_is_sure, found.comparisons)) else "No gap"
    return f"{nothing} is beyond chance: by {lead.attribute}, {figures} ({', '.join(details)})."


def _what_remains(lead: GroupComparison, found: Investigation) -> str:
    """A gap that the controls explain must not read as an all-clear."""
    of = ""
    if not (lead.controlled or lead.not_controlled or lead.segment):
        # Only approvals, prices and amounts have a gap after controls, so the pair's approvals stand in.
        alike = (it for it in found.comparisons if is_same_pair(it, lead) and it.measure == APPROVALS and it.controlled)
        if approvals := next(alike, None):
            lead, of = approvals, f" in the {MEASURES[APPROVALS].label}"
    sentence = _after_controls(lead, found, of).removesuffix(".")
    for each in _notes(found, "controls-are-proxies") if lead.controlled else ():
        if (each["attribute"], each["group"]) == (lead.attribute, lead.group):
            name, auc = each["aucs"][0]
            sentence += f", but {name} may be a proxy, since it tells the groups apart (AUC {auc:.2f})"
    remaining = [
        (each, after)
        for each in found.comparisons
        if (after := each.controlled) and after.is_significant and not each.is_aside
    ]
    if remaining and not (lead.controlled and lead.controlled.is_significant):
        other, after = max(remaining, key=lambda it: (it[0].measure == lead.measure, it[1].gap > 0, -it[1].p_value))
        sentence += (
            f"; by {other.attribute}, a gap in the {MEASURES[other.measure].label} of {_gap_after(other, after)}"
            f" remains after the controls ({_p_clause(after.adjusted_p_value)})"
        )
    return f"{sentence}."


def _gap_after(each: GroupComparison, after: Controlled) -> str:
    side = " against" if after.gap > 0 else " in favour of" if after.gap else ""
    return _with_unit(each.measure, abs(after.gap)) + (side and f"{side} {quoted(each.group)}")


def _after_controls(lead: GroupComparison, found: Investigation, of: str) -> str:
    controls = joined(found.controls, 4)
    if after := lead.controlled:
        gap = _gap_after(lead, after)
        odds = [f"odds ratio of a decline {after.decline_odds_ratio:.2f}"] if after.decline_odds_ratio else []
        # The sentence before gave the gap in another measure, which must not pass for this one's starting point.
        before = [f"{gap_text(lead.measure, abs(lead.gap))} before"] if of and lead.gap * after.gap > 0 else []
        details = ", ".join([*before, *odds, _p_clause(after.adjusted_p_value)])
        if after.is_significant:
            return f"After controlling for {controls}, a gap{of} of {gap} remains ({details})."
        return f"After controlling for {controls}, the gap{of} is {gap}, which could be chance ({details})."
    if lead.not_controlled:
        reason = note_text(lead.not_controlled, commands=False).partition(". ")[0].rstrip(".")
        return f"No gap after controls can be given: {reason[0].lower()}{reason[1:]}."
    for split in () if lead.segment else found.segment_splits:
        if is_same_pair(split, lead) and split.measure == lead.measure:
            sign = -1 if lead.gap < 0 else 1
            within, mix = (gap_text(lead.measure, sign * each) for each in (split.within, split.mix))
            return f"Of that gap, {within} points lie within the segments of {split.by}, and {mix} come from their mix."
    if found.controls:
        return "This gap was not tested against the controls."
    return "No controls were named, so it is not known whether legitimate credit factors explain it."


def _what_drives(lead: GroupComparison, found: Investigation) -> str:
    overrides = [
        f"the {MEASURES[each.measure].label} is {value_text(each.measure, each.value)} against"
        f" {value_text(each.measure, each.reference_value)}"
        for each in found.comparisons
        if each.segment is None and is_same_pair(each, lead) and each.measure != lead.measure
        if each.measure in OVERRIDES and each.is_significant
    ]
    drivers, fit = found.drivers_of(lead), found.driver_fit
    if not drivers or not fit:
        features = "No features were measured for these groups, so what drives the gap is not known"
        return f"Overrides differ too: {joined(overrides)}." if overrides else f"{features}."
    target = TARGETS[fit.target]
    if drivers[0].share is None:
        sentence = f"The gap in {target} could be chance, so no feature is named as its driver"
    else:
        rest = next(each.unexplained or 0 for each in fit.gaps if is_same_pair(each, lead))
        top = [drivers[0], *(each for each in drivers[1:3] if (each.share or 0) >= 0.1)]
        shares = joined([f"{share_text(each.share)} from {each.feature}" for each in top])
        sentence = f"Of the gap in {target}, {shares.replace(' from ', ' comes from ', 1)}"
        sentence += f", and {share_text(rest)} is unexplained" if abs(rest) >= 0.1 else ""
        if idle := [each.feature for each in top if each.is_idle_proxy]:
            sentence += f"; {idle[0]} tells the groups apart but says little about repayment"
    return sentence + (f"; overrides differ too: {joined(overrides)}." if overrides else ".")
