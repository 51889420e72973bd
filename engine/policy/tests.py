"""Running a policy's tests. Each case goes through the same measuring and judging as a release."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from fairpolicy.core.errors import InputError, NotFoundError, Problem
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.core.strict_yaml import Document
from fairpolicy.core.time import DAY, HOUR, months_later
from fairpolicy.engine.judge import judge
from fairpolicy.engine.policy.load import SHIPPED_FOLDER, load_policy, policy_beside, shipped_names
from fairpolicy.engine.rules import production
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import AMOUNT, PRICE, SCORE, SIDES_OF_CUTOFF
from fairpolicy.evidence.tally.model import UNIT, Slot, Sums, Tally
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import DataIdentity, Decision, Evidence, ModelIdentity, Outcome, Settings
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.policy_tests import Decisions, PolicyTest, PolicyTestFile, TestGroup
from fairpolicy.schemas.records.dossier import Dossier, EarlierTest
from fairpolicy.schemas.records.monitoring import Incident
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.results.policies import Expectation, PolicyTestRun, PolicyTestSuite
from fairpolicy.schemas.split import Headcount, Split, SplitSide
from fairpolicy.schemas.verdict import Result

_QUARTER = "2000Q1"
_NOW = datetime(2000, 4, 1, tzinfo=UTC)
_NAME, _HASH = "the case", "0" * 64
_DATA = DataIdentity.model_construct(source=_NAME, kind="rows", sha256=_HASH, held_out_of=_HASH)


class _Suite(NamedTuple):
    policy: Policy
    run: PolicyTestSuite


def find_case_files(references: Sequence[str]) -> list[Path]:
    """Each is a file, a folder of them, or the name of a shipped policy."""
    files = []
    for reference in references:
        path = SHIPPED_FOLDER / "tests" / f"{reference}.yaml" if reference in shipped_names() else Path(reference)
        found = sorted(each for each in path.glob("*") if each.suffix.lower() in (".yaml", ".yml"))
        if path.is_dir() and not found:
            raise NotFoundError("holds no YAML file of cases", path)
        files += found or [path]
    return list(dict.fromkeys(files))


def run_suites(files: Sequence[Path], instead: str | None = None) -> PolicyTestRun:
    """`instead` names a policy to try in place of the one in each file. Raises all the files' mistakes at once."""
    suites: list[_Suite] = []
    problems: list[Problem] = []
    for path in files:
        try:
            suites.append(_run_suite(path, instead))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return PolicyTestRun(suites=[each.run for each in suites], warnings=[*_untested_sides(suites)])


def _run_suite(path: Path, instead: str | None) -> _Suite:
    document = Document.read(path)
    if isinstance(document.data, dict) and "cases" not in document.data and document.data.keys() & {"rules", "extends"}:
        raise InputError("is a policy, not a file of cases. Name its tests, or a folder that holds only tests", path)
    file = document.parse(PolicyTestFile)
    policy = load_policy(instead or policy_beside(path, file.policy))
    rules = {rule.id: rule for rule in policy.rules}
    for index, case in enumerate(file.cases):
        if len(set(map(name_key, case.groups)) - {""}) < len(case.groups):
            document.complain(("cases", index, "groups"), "each group needs a name of its own")
        for name in case.expect:
            unknown = f"{policy.name} has no rule {quoted(name)}. {suggestion(name, rules)}"
            if cause := _untestable(case, rules[name]) if name in rules else unknown:
                document.complain(("cases", index, "expect", name), cause)
    if document.problems:
        raise InputError(document.problems)
    expectations = [
        Expectation(case=case.name, line=line, expected=case.expect[result.rule], result=result)
        for index, case in enumerate(file.cases)
        for result in _judge_case(policy, [rules[name] for name in case.expect], case)
        for line in [document.line(("cases", index, "expect", result.rule))]
    ]
    return _Suite(policy, PolicyTestSuite(file=path, policy=policy.name, expectations=expectations))


def _untestable(case: PolicyTest, rule: Rule) -> str | None:
    metric = METRICS[rule.metric]
    if not metric.limits:
        return f"{rule.id} has no limit to test: it asks for a version's documents"
    if not metric.is_measured:
        return f'a case for {rule.id} needs "{rule.metric}"' if getattr(case, rule.metric) is None else None
    if not case.groups:
        return f'a case for {rule.id} needs "groups"'
    if rule.attributes and not rule.applies_to(case.attribute):
        return f'{rule.id} applies only to {", ".join(rule.attributes)}, so name one as the case\'s "attribute"'
    return None


def _judge_case(policy: Policy, rules: list[Rule], case: PolicyTest) -> Iterator[Result]:
    evidence, dossier = _evidence(case), _dossier(case)
    for rule in rules:
        if rule.metric == "hours_in_breach":
            since = _NOW - (case.hours_in_breach or 0) * HOUR
            state = "firing" if production.is_sustained(rule, since, _NOW) else "pending"
            breach = {"cause": "breach", "version": None, "rule": "A rule", "attribute": "an attribute", "message": ""}
            incident = Incident.model_validate(breach | {"state": state, "since": since})
            yield production.judge_sustained_breach(policy, rule, [incident], _NOW, measured=True)
        elif rule.metric == "days_until_dashboard":
            now = production.quarter_end(_QUARTER) + (case.days_until_dashboard or 0) * DAY
            yield production.judge_dashboard(policy, rule, _QUARTER, now, measured=True, published=False)
        elif rule.metric == "months_between_validations":
            now = months_later(_NOW, case.months_between_validations or 0)
            yield production.judge_deadline(policy, rule, production.validation_due(rule, _NOW), now)
        elif rule.metric == "days_until_review":
            now = _NOW + (case.days_until_review or 0) * DAY
            yield production.judge_deadline(policy, rule, production.review_due(rule, _NOW), now)
        else:
            # A case's counts are exact, so no gap in them is chance.
            exact = "fail" if rule.marginal_breach == "fail-beyond-chance" else rule.marginal_breach
            own = rule.for_attribute(case.attribute).but(
                attributes=None, limit_for={}, marginal_breach=exact, skip_if_absent=False
            )
            alone = policy.but(rules=[own], require_attributes=[])
            yield from judge(evidence, [alone], dossier, _NOW).results


def _dossier(case: PolicyTest) -> Dossier:
    """Of a version that meets every governance rule, apart from what the case says."""

    def side(name: str) -> SplitSide:
        counts = {group: getattr(each, name) for group, each in (case.held_out_split or {}).items()}
        groups = {group: Headcount(rows=count, good=count, bad=0) for group, count in counts.items()}
        rows = Headcount(rows=sum(counts.values()), good=sum(counts.values()), bad=0)
        return SplitSide(data=_DATA, ids_sha256=_HASH, counts=rows, groups={"group": groups})

    split = Split(
        format="fairpolicy-split",
        format_version=1,
        id_column="id",
        columns=Columns(groups=["group"]),
        training=side("training"),
        held_out=side("held_out"),
    )
    registered: dict[str, object] = {"name": _NAME, "version": _NAME, "owner": _NAME, "mitigation": "none"}
    registered |= {"features": case.prohibited_inputs or [_NAME]}
    hashes = dict.fromkeys(("artefact", "code", "training_data"), "1" * 64)
    tested = {"thresholds": {"cutoff": 0}, "protected_attributes": ["group"], "split": _HASH, "hashes": hashes}
    registration = Registration.model_validate(registered | tested)
    wider = Columns.model_construct(groups=[f"attribute {number}" for number in range(case.narrowings_of_test or 0)])
    terms = dict.fromkeys(("model", "version", "rule", "metric", "approver", "reason"), _NAME)
    term = {"record": 0, "granted_at": _NOW, "expires_at": _NOW + ((case.waiver_days or 0) + 1) * DAY}
    return Dossier(
        registration=registration,
        split=split,
        retention_months=case.retention_months,
        earlier_tests=[EarlierTest(model=_NAME, version="before", columns=wider, bins=registration.bins)],
        waivers=[Waiver.model_validate(terms | term)],
    )


def _evidence(case: PolicyTest) -> Evidence:
    attribute, settings = case.attribute or "group", Settings(columns=Columns())
    tally = Tally(attributes={attribute: {}})
    groups = [*case.groups.items(), (None, TestGroup.model_construct(approved=case.unknown))]
    cells = [(name, *cell) for name, counts in groups for cell in _cells(counts, settings.bins)]
    for name, slot, sums in cells:
        tally.group(attribute, name).add(slot, sums)
        tally.overall.add(slot, sums)
        if slot.bin:
            tally.ranking[sums.score_sum / sums.rows, slot.outcome] += sums.weight
    for name, counts in groups:
        for quantity, slot, sums in _quantities(counts):
            for each in (tally.overall, tally.group(attribute, name)):
                each.quantity(quantity).add(slot, sums)
    return measure_tally(tally, settings, _DATA, ModelIdentity(name=_NAME, version=_NAME))


def _cells(counts: TestGroup, bins: int) -> Iterator[tuple[Slot, Sums]]:
    sides: dict[Outcome, Decisions | None] = {"unknown": counts, "good": counts.good_payers, "bad": counts.bad_payers}
    for outcome, decisions in sides.items():
        predicted = None if outcome == "unknown" else counts.predicted_repayment
        units = round((predicted or 0) * UNIT)
        score_bin = None if predicted is None else max(1, -(-units * bins // UNIT))
        for decision in ("approved", "declined"):
            if rows := getattr(decisions, decision, 0):
                yield Slot(decision, outcome, score_bin), Sums.of_rows(rows, rows * units, rows * units**2 // UNIT)


def _quantities(counts: TestGroup) -> Iterator[tuple[str, Slot, Sums]]:
    overridden: dict[Decision, int] = {
        "approved": counts.overridden_to_approve,
        "declined": counts.overridden_to_decline,
    }
    for decision, against in overridden.items():
        slot, rows, approved = Slot(decision, "unknown"), counts.all_who_were(decision), decision == "approved"
        for within, some in ((approved, rows - against), (not approved, against)):
            if some:
                yield SIDES_OF_CUTOFF[decision, within], slot, Sums.of_rows(some)
        spreads = {SCORE: counts.score} | ({PRICE: counts.price, AMOUNT: counts.amount} if approved else {})
        for name, each in spreads.items():
            if each and rows:
                square = each.mean**2 + each.standard_deviation**2
                yield name, slot, Sums.of_rows(rows, rows * round(each.mean * UNIT), rows * round(square * UNIT))


def _untested_sides(suites: Sequence[_Suite]) -> Iterator[str]:
    """The limits that a policy sets itself, and that its cases do not try from both sides."""
    for name, policy in {suite.policy.name: suite.policy for suite in suites}.items():
        tried = [trial for suite in suites if suite.policy.name == name for trial in suite.run.expectations]
        for rule in policy.rules:
            sides = {trial.expected == "pass" for trial in tried if trial.result.rule == rule.id}
            if rule.limit is not None and rule.limit_from == name and len(sides) < 2:
                lacking = (
                    "is tested by no case"
                    if not sides
                    else f"has no case that {'misses' if True in sides else 'meets'} it"
                )
                yield f"{name}: the limit of {rule.id} {lacking}."
