"""Judging one rule on one attribute, or on the model as a whole."""

from collections.abc import Iterator
from typing import NamedTuple

from fairpolicy.engine import obstacles
from fairpolicy.engine.limits import breaches, crosses_limit, rows_to_settle, wholly_breaches
from fairpolicy.engine.wording import describe, describe_noise, new_result
from fairpolicy.evidence.gaps import Finding, Reading, telling_pairs, worst_pair
from fairpolicy.evidence.sample import Sample
from fairpolicy.evidence.totals import BAD, GOOD
from fairpolicy.schemas.catalog import MEASURES, METRICS
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.evidence import Ranking
from fairpolicy.schemas.policy import EvidenceNeeds, Policy, Rule
from fairpolicy.schemas.verdict import Obstacle, Result


class _Assessment(NamedTuple):
    """What the evidence says of one measure."""

    finding: Finding | None
    fails: bool = False
    obstacles: tuple[Obstacle, ...] = ()
    remark: str = ""


def judge_sample(policy: Policy, rule: Rule, sample: Sample) -> Result:
    """For a rule on the whole model, the sample's one group is all applicants."""
    metric = METRICS[rule.metric]
    aside = obstacles.set_aside(sample, policy.evidence) if metric.kind != "model" else {}
    compared = [name for name in sample.groups if name not in aside]
    coverage = obstacles.of_coverage(sample, compared, policy.evidence) if metric.kind != "model" else []
    if metric.kind == "support":
        return _judge_support(policy, rule, sample, compared, coverage)
    assessments = [_assess(rule, each, sample, compared, policy.evidence) for each in metric.measures if compared]
    rows = sample.unknown_rows + sum(sum(totals.rows) for totals in sample.groups.values())
    return _conclude(policy, rule, None if metric.kind == "model" else sample.name, assessments, coverage, rows)


def judge_auc(policy: Policy, rule: Rule, ranking: Ranking | None) -> Result:
    if ranking is None:
        message = "An AUC needs scores of both good and bad payers. Give --score and --good-payer."
        return _conclude(policy, rule, None, [], [Obstacle(cause="no-outcomes", message=message)], 0)
    least = policy.evidence.group_size_at_least
    sizes = {"good payers": sum(ranking.good), "bad payers": sum(ranking.bad)}
    short = tuple(
        obstacles.small_groups({"all applicants": size}, f"scored {counted}", least)
        for counted, size in sizes.items()
        if size < least
    )
    finding = Finding("auc", ranking.auc.value, ranking.auc.interval, ())
    fails = wholly_breaches(rule, finding.interval) if short else _fails(rule, finding)
    return _conclude(policy, rule, None, [_Assessment(finding, fails, short)], [], sum(sizes.values()))


def _assess(rule: Rule, measure: str, sample: Sample, compared: list[str], needs: EvidenceNeeds) -> _Assessment:
    if blocked := obstacles.of_data(measure, [sample.groups[name] for name in compared]):
        return _Assessment(None, obstacles=(blocked,))
    found: list[Obstacle] = []
    remark = ""
    if MEASURES[measure].needs in ("outcomes of both decisions", "probabilities"):
        sides = {name: side for name in compared if (side := obstacles.lacking_outcomes(sample.groups[name], needs))}
        if sides and MEASURES[measure].needs == "probabilities":
            known = "approved" if "declined" in sides.values() else "declined"
            remark = f"This is calibration among the {known}: few others, or none, have an outcome."
        elif sides:
            found.append(obstacles.one_sided(sample, sides))
            compared = [name for name in compared if name not in sides]

    sizes = {name: sample.groups[name].support(measure) for name in compared}
    small = {name: size for name, size in sizes.items() if size < needs.group_size_at_least}
    readings = sample.readings(measure, compared)
    small |= dict.fromkeys(sizes.keys() - {each.group for each in readings} - small.keys(), 0)
    if small:
        found.append(obstacles.small_groups(small, MEASURES[measure].counted, needs.group_size_at_least))

    widening = sample.widening(measure)
    of_large = _worst(rule, measure, [each for each in readings if each.group not in small], widening)
    failures = [of_large] if of_large and _fails(rule, of_large) else []
    failures += _failures_of_small_groups(rule, measure, readings, set(small), widening)
    if failures:
        return _Assessment(max(failures, key=lambda each: _badness(rule, each)), True, tuple(found), remark)
    return _Assessment(_worst(rule, measure, readings, widening) if small else of_large, False, tuple(found), remark)


def _badness(rule: Rule, finding: Finding | Reading) -> float:
    lower_is_worse = rule.at_least is not None or METRICS[rule.metric].kind == "ratio"
    return -float(finding.value) if lower_is_worse else float(finding.value)


def _worst(rule: Rule, measure: str, readings: list[Reading], widening: float) -> Finding | None:
    kind = METRICS[rule.metric].kind
    if kind in ("ratio", "difference"):
        return worst_pair(kind, measure, readings, widening)
    if not readings:
        return None
    worst = max(readings, key=lambda each: _badness(rule, each))
    ends = [each.interval for each in readings if each.interval]
    pick = max if rule.at_least is None else min
    interval = (pick(low for low, _ in ends), pick(high for _, high in ends)) if ends else None
    return Finding(measure, worst.value, interval, (worst,))


def _fails(rule: Rule, finding: Finding) -> bool:
    excused = rule.marginal_breach == "inconclusive" and crosses_limit(rule, finding.interval)
    return breaches(rule, finding.value) and not excused


def _failures_of_small_groups(
    rule: Rule, measure: str, readings: list[Reading], small: set[str], widening: float
) -> Iterator[Finding]:
    """A small group fails a rule only if its whole interval does."""
    if not small or rule.limit is None:
        return
    if METRICS[rule.metric].kind in ("ratio", "difference"):
        candidates = telling_pairs(readings, small)
    else:
        candidates = [[each] for each in readings if each.group in small]
    for candidate in candidates:
        finding = _worst(rule, measure, candidate, widening)
        if finding and wholly_breaches(rule, finding.interval):
            yield finding


def _conclude(
    policy: Policy,
    rule: Rule,
    attribute: str | None,
    assessments: list[_Assessment],
    coverage: list[Obstacle],
    rows: float,
) -> Result:
    fails = any(each.fails for each in assessments)
    found = [*coverage, *(obstacle for each in assessments for obstacle in each.obstacles)]
    found = list({obstacle.message: obstacle for obstacle in found}.values())
    measured = [each.finding for each in assessments if each.finding]
    deciding = [each.finding for each in assessments if each.finding and each.fails == fails]
    if not deciding:
        found = found or [Obstacle(cause="not-measured", message="It cannot be computed from these counts.")]
        message = " ".join(obstacle.message for obstacle in found)
        return new_result(policy, rule, attribute=attribute, outcome="inconclusive", message=message, obstacles=found)

    worst = max(deciding, key=lambda each: _badness(rule, each))
    interval = worst.interval
    if interval and len(deciding) > 1:
        lows, highs = zip(*(each.interval for each in deciding if each.interval), strict=True)
        interval = max(lows), max(highs)
    marginal = crosses_limit(rule, interval)
    settling = rows_to_settle(rule, float(worst.value), interval, rows) if interval and marginal else None
    noise = describe_noise(settling, rows) if marginal else ""
    in_doubt = breaches(rule, worst.value) or (marginal and rule.marginal_pass == "inconclusive")
    if in_doubt and not fails and not found:
        found.append(Obstacle(cause="noise", message=noise))

    sentences = [describe(rule, each, against_limit=each is worst) for each in measured]
    sentences += [each.remark for each in assessments]
    sentences += [noise] if fails or not found else [obstacle.message for obstacle in found]
    return new_result(
        policy,
        rule,
        attribute=attribute,
        outcome="fail" if fails else "inconclusive" if found else "pass",
        marginal=marginal,
        value=float(worst.value),
        interval=interval,
        groups=[each.group for each in worst.readings] if attribute else [],
        message=" ".join(filter(None, sentences)),
        obstacles=found,
        rows_to_settle=settling,
    )


def _judge_support(policy: Policy, rule: Rule, sample: Sample, compared: list[str], coverage: list[Obstacle]) -> Result:
    """Too little support says nothing against the model, so this rule never fails."""
    assert rule.at_least is not None
    sizes = {
        counted: {name: sample.groups[name].size(kinds) for name in compared}
        for counted, kinds in (("good payers", GOOD), ("bad payers", BAD))
    }
    entries = [(size, name, counted) for counted, each in sizes.items() for name, size in each.items()]
    found = list(coverage)
    if not any(size for size, _, _ in entries):
        found += [Obstacle(cause="no-outcomes", message=obstacles.NO_OUTCOMES)] if compared else []
        message = " ".join(obstacle.message for obstacle in found)
        return new_result(policy, rule, attribute=sample.name, outcome="inconclusive", message=message, obstacles=found)
    for counted, each in sizes.items():
        if short := {name: size for name, size in each.items() if size < rule.at_least}:
            found.append(obstacles.small_groups(short, counted, rule.at_least))
    size, name, counted = min(entries)
    return new_result(
        policy,
        rule,
        attribute=sample.name,
        outcome="inconclusive" if found else "pass",
        value=size,
        groups=[name],
        message=" ".join(each.message for each in found)
        or f"The fewest are {int(size):,} {counted}, in {quoted(name)}.",
        obstacles=found,
    )
