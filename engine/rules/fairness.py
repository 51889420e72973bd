"""Judging one rule on one attribute, or on the model as a whole."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from fairpolicy.engine.limits import breaches, could_be_chance, crosses_limit, rows_to_settle, wholly_breaches
from fairpolicy.engine.rules import sufficiency
from fairpolicy.engine.rules.estimated_groups import second_estimate
from fairpolicy.engine.rules.pairs import pairs_of
from fairpolicy.engine.rules.results import inconclusive, new_reason, new_result, statements_of
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import Estimate, GroupFigure, Pairs, telling_pairs
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEANS, MEASURES, METRICS, OVERRIDES
from fairpolicy.evidence.metrics.sums import BAD, GOOD
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.verdict import InconclusiveReason, Result, ResultOutcome


class _Assessment(NamedTuple):
    """What the evidence says of one measure."""

    estimate: Estimate | None
    fails: bool = False
    reasons: Sequence[InconclusiveReason] = ()
    remarks: Sequence[Note] = ()
    linear: Estimate | None = None
    ties: Sequence[Note] = ()


def is_skipped(rule: Rule, columns: Columns, *, overridden: bool = True) -> bool:
    """Whether a rule that may be skipped has nothing to measure. A column of blanks is inconclusive instead."""
    has_overrides = columns.can_show_overrides and overridden
    found = (
        getattr(columns, MEANS[it].quantity) if it in MEANS else has_overrides for it in METRICS[rule.metric].measures
    )
    return rule.skip_if_absent and not any(found)


def judge_attribute(policy: Policy, rule: Rule, attribute: AttributeCounts, *, coded_bad: bool = False) -> Result:
    """For a rule on the whole model, the attribute's one group is all applicants.

    `coded_bad` is whether the evidence's scores show that declines were recorded as defaults.
    """
    metric, needs = METRICS[rule.metric], policy.evidence
    aside = sufficiency.set_aside(attribute, needs) if metric.is_by_attribute else {}
    compared = [name for name in attribute.groups if name not in aside]
    coverage = sufficiency.of_coverage(attribute, compared, needs) if metric.is_by_attribute else []
    if metric.kind == "support":
        return _judge_support(policy, rule, attribute, compared, coverage)
    assessments = [
        _assess(policy, rule, each, attribute, compared, coded_bad) for each in _measures(rule, attribute) if compared
    ]
    rows = sum(each.rows_of() for each in (attribute.unknown, *attribute.groups.values()))
    return _conclude(policy, rule, attribute.name if metric.is_by_attribute else None, assessments, coverage, rows)


def _measures(rule: Rule, attribute: AttributeCounts) -> Sequence[str]:
    """A direction in which no decision was overridden has no gap, however few applicants it could have reached."""
    measures = METRICS[rule.metric].measures
    if measures != OVERRIDES:
        return measures
    return [it for it in measures if any(each.value(it) for each in attribute.groups.values())] or measures


def judge_auc(policy: Policy, rule: Rule, evidence: Evidence) -> Result:
    ranking, everyone = evidence.ranking, {"all applicants": GroupCounts.of(evidence.overall.cells)}
    if ranking is None:
        return inconclusive(policy, rule, None, new_reason("no-outcomes", Note.of("no-ranking")))
    by_scores = sufficiency.worst_scores_coded_bad(evidence)
    coded = sufficiency.declined_coded_bad(everyone, by_scores=by_scores) if policy.format_version > 1 else None
    if unsound := coded or sufficiency.missing_outcomes(everyone, policy.evidence):
        return inconclusive(policy, rule, None, unsound)
    sizes = {"good payers": sum(ranking.good), "bad payers": sum(ranking.bad)}
    short = [
        sufficiency.small_groups({"all applicants": size}, f"scored {counted}", policy.evidence.group_size_at_least)
        for counted, size in sizes.items()
        if not sufficiency.has_support(size, policy.evidence)
    ]
    estimate = Estimate("auc", ranking.auc.value, ranking.auc.interval, ())
    fails = wholly_breaches(rule, estimate.interval) if short else _fails(rule, estimate)
    return _conclude(policy, rule, None, [_Assessment(estimate, fails, short)], [], sum(sizes.values()))


def _assess(
    policy: Policy, rule: Rule, measure: str, attribute: AttributeCounts, compared: list[str], coded_bad: bool
) -> _Assessment:
    needs = policy.evidence
    groups = [attribute.groups[name] for name in compared]
    if blocked := sufficiency.of_data(measure, groups) or _not_summed(measure, groups):
        return _Assessment(None, reasons=[blocked])
    compared, reasons, remarks = _with_sound_outcomes(policy, measure, attribute, compared, coded_bad)

    figures = attribute.figures(measure, compared)
    sizes = dict.fromkeys(compared, 0.0) | {each.group: each.support for each in figures}
    small = {name: size for name, size in sizes.items() if not sufficiency.has_support(size, needs)}
    # A mean that the bundle withholds has no figure, so it is too small under any policy. Its size is still known.
    small |= {name: attribute.groups[name].support(measure) for name in small if measure in MEANS}
    if small:
        reasons.append(sufficiency.small_groups(small, MEASURES[measure].counted, needs.group_size_at_least))

    pairs = pairs_of(attribute, policy)
    worst, widening = partial(_worst, rule, measure, attribute, pairs), attribute.widening(measure)
    of_large = worst([each for each in figures if each.group not in small], widening)
    failures = [of_large] if of_large and _fails(rule, of_large) else []
    # A small group fails a rule only if its whole interval does.
    doubtful = (worst(each, widening) for each in _with_small_groups(rule, measure, figures, small, pairs))
    failures += [each for each in doubtful if each and wholly_breaches(rule, each.interval)]
    estimate = (
        max(failures, key=partial(_badness, rule)) if failures else worst(figures, widening) if small else of_large
    )
    linear = None
    if estimate and attribute.estimated and policy.format_version > 1:
        linear, doubts = second_estimate(rule, measure, attribute, figures, needs, worst)
        reasons += doubts
    large = [each for each in figures if each.group not in small]
    ties = _ties(estimate, large, pairs) if estimate and breaches(rule, estimate.value) else []
    return _Assessment(estimate, bool(failures), reasons, remarks, linear, ties)


def _ties(estimate: Estimate, figures: list[GroupFigure], pairs: Pairs) -> list[Note]:
    """The groups that could as well have been named in a gap, on either side of it."""
    if len(estimate.figures) != 2:
        return []
    worse, better = estimate.figures
    others = [each for each in figures if each not in estimate.figures]
    tied = {
        worse.group: [it.group for it in others if it.value == worse.value and pairs.allows(it.group, better.group)],
        better.group: [it.group for it in others if it.value == better.value and pairs.allows(worse.group, it.group)],
    }
    return [Note.of("tied", measure=estimate.measure, group=name, others=own) for name, own in tied.items() if own]


def _not_summed(measure: str, groups: list[GroupCounts]) -> InconclusiveReason | None:
    if measure not in (*MEANS, *OVERRIDES) or any(each.support(measure) for each in groups):
        return None
    if measure in MEANS:
        return new_reason("not-measured", Note.of(f"no-mean-{MEANS[measure].quantity}"))
    has_sides = any(each.support(it) for each in groups for it in OVERRIDES)
    return None if has_sides else new_reason("not-measured", Note.of("no-overrides-counted"))


def _with_sound_outcomes(
    policy: Policy, measure: str, attribute: AttributeCounts, compared: list[str], coded_bad: bool
) -> tuple[list[str], list[InconclusiveReason], list[Note]]:
    """The groups whose outcomes can give the figure, why the others cannot, and what to remark on it."""
    needs, measured = MEASURES[measure].needs, {name: attribute.as_measured[name] for name in compared}
    reasons: list[InconclusiveReason] = []
    remarks = []
    if needs in ("outcomes of both decisions", "probabilities"):
        if policy.format_version > 1 and (coded := sufficiency.declined_coded_bad(measured, by_scores=coded_bad)):
            reasons.append(coded)
            compared = [name for name in compared if name not in coded.groups]
        sides = {
            it: side for it in compared if (side := sufficiency.lacking_outcomes(attribute.groups[it], policy.evidence))
        }
        if sides and needs == "probabilities":
            remarks.append(
                Note.of("calibration-of-one-side", side="approved" if "declined" in sides.values() else "declined")
            )
        elif sides:
            reasons.append(sufficiency.one_sided(attribute, sides))
    if needs != "decisions" and (missing := sufficiency.missing_outcomes(measured, policy.evidence)):
        reasons.append(missing)
    unsound = {name for reason in reasons for name in reason.groups}
    return [name for name in compared if name not in unsound], reasons, remarks


def _badness(rule: Rule, estimate: Estimate | GroupFigure) -> float:
    lower_is_worse = rule.at_least is not None or METRICS[rule.metric].kind == "ratio"
    return -float(estimate.value) if lower_is_worse else float(estimate.value)


def _worst(
    rule: Rule, measure: str, attribute: AttributeCounts, pairs: Pairs, figures: list[GroupFigure], widening: float
) -> Estimate | None:
    if METRICS[rule.metric].is_gap:
        return attribute.gap(METRICS[rule.metric], measure, figures, widening, pairs)
    if not figures:
        return None
    worst = max(figures, key=lambda each: _badness(rule, each))
    ends = [each.interval for each in figures if each.interval]
    pick = max if rule.at_least is None else min
    interval = (pick(low for low, _ in ends), pick(high for _, high in ends)) if ends else None
    return Estimate(measure, worst.value, interval, (worst,))


def _fails(rule: Rule, estimate: Estimate) -> bool:
    if rule.marginal_breach == "inconclusive" and crosses_limit(rule, estimate.interval):
        return False
    if rule.marginal_breach == "fail-beyond-chance" and could_be_chance(rule, estimate.interval):
        return False
    return breaches(rule, estimate.value)


def _with_small_groups(
    rule: Rule, measure: str, figures: list[GroupFigure], small: Collection[str], pairs: Pairs
) -> list[list[GroupFigure]]:
    """The figures, or pairs of them, by which a small group could fail the rule."""
    if not small or rule.limit is None:
        return []
    if METRICS[rule.metric].is_gap:
        return telling_pairs(measure, figures, small, pairs)
    return [[each] for each in figures if each.group in small]


def _conclude(
    policy: Policy,
    rule: Rule,
    attribute: str | None,
    assessments: list[_Assessment],
    coverage: list[InconclusiveReason],
    rows: float,
) -> Result:
    fails = any(each.fails for each in assessments)
    reasons = [*coverage, *(reason for each in assessments for reason in each.reasons)]
    reasons = [each for place, each in enumerate(reasons) if each not in reasons[:place]]
    deciding = [each.estimate for each in assessments if each.estimate and each.fails == fails]
    if not deciding:
        return inconclusive(
            policy, rule, attribute, *reasons or [new_reason("not-measured", Note.of("not-computable"))]
        )

    worst = max(deciding, key=lambda each: _badness(rule, each))
    interval = worst.interval
    if interval and len(deciding) > 1:
        lows, highs = zip(*(each.interval for each in deciding if each.interval), strict=True)
        interval = max(lows), max(highs)
    marginal = crosses_limit(rule, interval)
    needed = rows_to_settle(rule, float(worst.value), interval, rows) if interval and marginal else None
    noise = [Note.of("marginal-until", needed=needed, rows=rows) if needed else Note.of("marginal")] if marginal else []
    if not fails and breaches(rule, worst.value) and rule.marginal_breach != "fail" and could_be_chance(rule, interval):
        noise.insert(0, Note.of("could-be-chance"))
    in_doubt = breaches(rule, worst.value) or (marginal and rule.marginal_pass == "inconclusive")
    if in_doubt and not fails and not reasons:
        reasons.append(new_reason("noise", *noise))

    statements = [_figure(rule, each.estimate, each.estimate is worst) for each in assessments if each.estimate]
    statements += [tie for each in assessments if each.estimate is worst for tie in each.ties]
    linear = max((each.linear for each in assessments if each.linear), key=partial(_badness, rule), default=None)
    if linear:
        statements += [Note.of("linear-estimate"), _figure(rule, linear, True)]
    statements += [remark for each in assessments for remark in each.remarks]
    statements += noise if fails or not reasons else statements_of(reasons)
    return new_result(
        policy,
        rule,
        "fail" if fails else "inconclusive" if reasons else "pass",
        statements,
        attribute=attribute,
        marginal=marginal or bool(linear and crosses_limit(rule, linear.interval)),
        value=float(worst.value),
        interval=interval,
        linear_value=None if linear is None else float(linear.value),
        linear_interval=linear.interval if linear else None,
        groups=[each.group for each in worst.figures] if attribute else [],
        obstacles=reasons,
        rows_to_settle=needed,
    )


def _figure(rule: Rule, estimate: Estimate, decides: bool) -> Note:
    side = "within" if not breaches(rule, estimate.value) else "over" if rule.at_least is None else "under"
    groups = {each.group: float(each.value) for each in estimate.figures}
    of = {"metric": rule.metric, "measure": estimate.measure, "limit": rule.limit}
    return Note.of("figure", **of, value=float(estimate.value), groups=groups, side=side if decides else None)


def _judge_support(
    policy: Policy, rule: Rule, attribute: AttributeCounts, compared: list[str], coverage: list[InconclusiveReason]
) -> Result:
    """Too little support says nothing against the model, so this rule never fails."""
    assert rule.at_least is not None
    sizes = {
        counted: {name: attribute.groups[name].sums_of(kinds).size for name in compared}
        for counted, kinds in (("good payers", GOOD), ("bad payers", BAD))
    }
    entries = [(size, name, counted) for counted, each in sizes.items() for name, size in each.items()]
    if not any(size for size, _, _ in entries):
        return inconclusive(policy, rule, attribute.name, *coverage, *[sufficiency.no_outcomes()] * bool(compared))
    reasons = list(coverage)
    for counted, each in sizes.items():
        if short := {name: size for name, size in each.items() if size < rule.at_least}:
            reasons.append(sufficiency.small_groups(short, counted, rule.at_least))
    size, name, counted = min(entries)
    statements = statements_of(reasons) or [Note.of("fewest-payers", size=int(size), counted=counted, group=name)]
    outcome: ResultOutcome = "inconclusive" if reasons else "pass"
    return new_result(
        policy, rule, outcome, statements, attribute=attribute.name, value=size, groups=[name], obstacles=reasons
    )
