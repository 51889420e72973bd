"""The governance rules, judged with no ledger at all."""

from datetime import UTC, date, datetime

import pytest
from releases import evidence, register, registration

import fairpolicy
from fairpolicy.core.errors import InputError
from fairpolicy.engine.judge import judge
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.engine.rules import governance
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import Registration

NOW = datetime(2026, 1, 1, tzinfo=UTC)
REWEIGHING = {"method": "reweighing", "settings": {"attribute": "race"}}


def dossier(months=25, **changes):
    return Dossier(registration=Registration.model_validate(registration(**changes)), retention_months=months)


def result(rule, bundle, known):
    verdict = judge(bundle, [load_policy("credit-governance")], known, NOW)
    return next(each for each in verdict.results if each.rule == rule)


@pytest.mark.parametrize(("version", "known"), [("1", Dossier()), (None, Dossier()), ("2", dossier())])
def test_a_version_that_is_not_registered_is_inconclusive(version, known):
    verdict = judge(evidence(version), [load_policy("credit-governance")], known, NOW)
    assert {each.outcome for each in verdict.results} == {"inconclusive"}
    assert all("fairpolicy model register" in each.message for each in verdict.results)


def test_every_governance_metric_has_a_check_and_one_that_is_unknown_never_passes():
    assert governance.CHECKS.keys() == {name for name, metric in METRICS.items() if metric.kind == "governance"}
    policy = load_policy("credit-governance")
    later = policy.but(rules=[policy.rules[0].but(metric="from_a_later_release")])
    with pytest.raises(InputError, match="unknown metric"):
        judge(evidence(), [later], dossier(), NOW)


@pytest.mark.parametrize(
    ("measured", "registered"),
    [
        ({}, {}),
        ({}, {"protected_attributes": ["AGE:40.0", "Race"], "thresholds": {"cutoff": "40%"}}),
        ({"approved": "decision=approved"}, {}),
        ({"code_hash": "sha256:4F2A9C1"}, {}),
        ({"unknown": "race=Asian"}, {"unknown": "Race=asian"}),
        ({"groups": ("sex+age", "age:40")}, {"protected_attributes": ["age:40+sex"]}),
        ({"approved": "decision=approved", "cutoff": None}, {"thresholds": {"other": {"most_debt": 0.5}}}),
    ],
)
def test_evidence_that_matches(measured, registered):
    assert result("matches-registration", evidence(**measured), dossier(**registered)).outcome == "pass"


@pytest.mark.parametrize(
    ("measured", "registered", "cause"),
    [
        ({}, {"cutoff": 0.4000001}, "cut-off 0.4, not the registered 0.4000001"),
        ({}, {"thresholds": {"cutoff": 0.4, "score_means": "repay"}}, "score means default"),
        ({}, {"thresholds": {"other": {"most_debt": 0.5}}}, "none is registered"),
        ({"approved": "decision=approved", "cutoff": None}, {}, "does not show that the cut-off was 0.4"),
        ({"approved": "decision=approved", "cutoff": 0.12}, {"cutoff": 0.12}, "differ from what it gives"),
        ({}, {"protected_attributes": ["sex", "race+sex"]}, 'leaves out the registered attribute "race+sex"'),
        ({}, {"protected_attributes": ["age:25,62"]}, 'bands "age:40", not the registered "age:25,62"'),
        ({"unknown": "race=Asian"}, {}, 'treats "asian" of "race" as unknown'),
        ({}, {"unknown": "race=Asian"}, 'does not treat "asian"'),
        ({"code_hash": None}, {}, "no code hash"),
        ({"code_hash": "4f2a9c2"}, {}, 'code hash "4f2a9c2"'),
    ],
)
def test_evidence_that_does_not_match(measured, registered, cause):
    found = result("matches-registration", evidence(**measured), dossier(**registered))
    assert found.outcome == "fail"
    assert cause in found.message


def test_decisions_with_no_score_cannot_be_held_to_the_cutoff():
    bundle = evidence(approved="decision=approved")
    found = result("matches-registration", bundle.but(rows=bundle.rows.but(without_score=9000)), dossier())
    assert (found.outcome, "9,000 have no score" in found.message) == ("fail", True)


@pytest.mark.parametrize(
    ("mitigation", "missing"),
    [
        ("none", '"reason"'),
        ({"method": "None", "reason": "TODO."}, '"reason"'),
        ({"method": "None", "reason": "No gap."}, None),
        (REWEIGHING, '"reason" and no "cost_in_utility"'),
        (REWEIGHING | {"reason": "A gap.", "cost_in_utility": "n/a"}, '"cost_in_utility"'),
        (REWEIGHING | {"reason": "A gap.", "cost_in_utility": "Accuracy falls by 0.01."}, None),
    ],
)
def test_mitigation_needs_its_reason_and_cost(mitigation, missing):
    found = result("mitigation-documented", evidence(), dossier(mitigation=mitigation))
    assert found.outcome == ("fail" if missing else "pass")
    assert (f"has no {missing}." in found.message) == bool(missing)


@pytest.mark.parametrize(("months", "outcome"), [(24, "pass"), (23, "fail"), (None, "fail")])
def test_retention(months, outcome):
    found = result("retention", evidence(), dossier(months))
    assert (found.outcome, found.value, found.limit) == (outcome, months, 24)


@pytest.mark.parametrize(
    "setting",
    [
        {"where": ["race=White,Black"]},
        {"booked": "decision=approved"},
        {"outcomes_sampled": True},
        {"opened": "opened", "matures_after": 12, "as_of": date(2026, 6, 30)},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_rows_and_outcomes_are_left_out_only_as_registered(setting):
    columns = evidence().settings.columns.but(**setting)
    selected = evidence().but(settings=evidence().settings.but(columns=columns))

    def outcome(bundle):
        results = fairpolicy.check(bundle, "credit-governance", record=False).results
        return next(each.outcome for each in results if each.rule == "matches-registration")

    register("1")
    register("2", **setting)
    assert [outcome(selected), outcome(evidence("1"))] == ["fail", "pass"]
    assert [outcome(selected.but(model=evidence("2").model)), outcome(evidence("2"))] == ["pass", "fail"]
