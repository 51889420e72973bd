"""The ways in which a modeller under deadline might get round the gate, with nobody enrolled."""

import json
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest
import yaml
from ledgers import succeed, words, write_ledger
from releases import (
    MODEL,
    RISK,
    UNFAIR_CUTOFF,
    applications,
    check,
    evidence,
    prose,
    register,
    registration,
    release,
    split,
    write_yaml,
)
from running import ROOT, run

from fairpolicy import InputError, Project
from fairpolicy.evidence.portfolio import generate_portfolio
from fairpolicy.registry.splits import record_split

COLUMNS = {"good_payer": "default=0", "score": "pd", "score_means": "default"}
OTHER_HASHES = {"artefact": "c" * 64, "code": "4f2a9c1", "training_data": "b" * 64}
TODAY = datetime.now(UTC)


def at(days):
    return Project(clock=lambda: TODAY + timedelta(days))


def objections(version="1", model=MODEL):
    promotion = Project().promote(model, version)
    assert not promotion
    return " ".join(promotion.objections)


def loosened_copy():
    policy = yaml.safe_load((ROOT / "policies/credit-fairness.yaml").read_text())
    for rule in policy["rules"][:3]:
        rule |= {"at_least": 0.1} if "at_least" in rule else {"at_most": 0.9}
    return write_yaml("credit-fairness.yaml", policy)


def later(days, *, fair=True, version="1", dated=True, seed=5, rows=60_000, **settings):
    """Evidence on a month of applications that begins so many days from today."""
    made = pd.DataFrame(generate_portfolio(rows, seed, extra_risk=RISK, penalty=None if fair else {"Black": 1.5}))
    made["applied"] = [TODAY.date() + timedelta(days + each % 30) for each in range(len(made))]
    return Project().measure(
        made, model=MODEL, model_version=version, date="applied" if dated else None, **COLUMNS, **settings
    )


@pytest.mark.parametrize("adopted", [False, True])
@pytest.mark.parametrize("copy", [False, True])
def test_a_looser_configuration_promotes_nothing(adopted, copy):
    if adopted:
        Project().adopt_policies()
    write_yaml("fairpolicy.yaml", {"policies": [*[loosened_copy()] * copy, "credit-governance"]})
    register(cutoff=UNFAIR_CUTOFF)
    checked = check(cutoff=UNFAIR_CUTOFF)
    assert (checked.exit_code, "not adopted" in checked.stderr) == ((1, False) if adopted else (0, True))
    assert "four-fifths fails" in objections()


def test_an_adoption_records_what_is_looser_and_then_counts():
    Project().adopt_policies()
    write_yaml("fairpolicy.yaml", {"policies": [loosened_copy(), "credit-governance"]})
    with pytest.raises(InputError, match="backdated"):
        Project().adopt_policies(starts="2020-01-01")
    adoption = Project().adopt_policies(starts=(TODAY + timedelta(10)).date())
    for looser in (adoption.looser_than_shipped, adoption.looser_than_before):
        assert [each.rule for each in looser] == ["four-fifths", "demographic-parity", "equal-opportunity"]
    assert (
        Project().record_file(adoption.record, "written-1-credit-fairness.yaml") == Path(loosened_copy()).read_bytes()
    )
    assert [each.state for each in Project().adoptions()] == ["in force", "scheduled"]
    Path("fairpolicy.yaml").unlink()
    register(cutoff=UNFAIR_CUTOFF)
    assert not Project().check(evidence(cutoff=UNFAIR_CUTOFF))
    assert at(11).check(evidence(cutoff=UNFAIR_CUTOFF))
    assert at(11).promote(MODEL, "1")
    assert [each.state for each in at(11).adoptions()] == ["replaced", "in force"]


def test_adopting_again_cancels_what_was_still_to_start():
    Project().adopt_policies()
    Project().adopt_policies(loosened_copy(), starts=(TODAY + timedelta(10)).date())
    assert "Cancels the adoption in record 2" in words(
        succeed("policy", "adopt", "credit-fairness", "credit-governance")
    )
    assert [each.state for each in at(11).adoptions()] == ["replaced", "replaced", "in force"]


def test_a_model_can_have_policies_of_its_own_and_what_is_not_named_stays():
    register()
    production = {"policy": "ours", "extends": "credit-production", "monitoring": {"silent_hours": 48}}
    assert Project().adopt_policies(write_yaml("ours.yaml", production)).release == [
        "credit-fairness",
        "credit-governance",
    ]
    own = Project().adopt_policies("credit-fairness", model=MODEL, only=True)
    assert (own.monitor, {each.change for each in own.looser_than_before}) == (["ours"], {"it is left out"})
    assert [len(Project().policies(model=each)) for each in (MODEL, "another")] == [1, 2]
    assert Project().adopt_policies("credit-fairness", model=MODEL).record == own.record


@pytest.mark.parametrize(
    ("cutoff", "stripped", "cause"),
    [
        (UNFAIR_CUTOFF, False, "0.12 declines scores"),
        (0.408, False, "0.408 declines scores"),
        (UNFAIR_CUTOFF, True, "by the score bins"),
        (0.4095, True, "of the same scores at 0.41"),
    ],
)
def test_a_bundle_with_another_cutoff_written_in_is_refused(cutoff, stripped, cause):
    register("1", 0.41)
    assert check("1", cutoff=0.41).exit_code == 0
    register("2", cutoff)
    bundle = json.loads(Path("evidence.json").read_text())
    bundle["model"]["version"], bundle["settings"]["columns"]["cutoff"] = "2", cutoff
    if stripped:
        del bundle["around_cutoff"], bundle["data"]["scores_sha256"]
    Path("edited.json").write_text(json.dumps(bundle))
    refused = run("check", "edited.json")
    assert refused.exit_code == 2
    assert cause in words(refused)


def test_honest_evidence_at_several_cutoffs_is_not():
    for cutoff in (0.4, 0.41, 0.400001, UNFAIR_CUTOFF, 0.4):
        assert check(cutoff=cutoff).exit_code != 2


def test_a_held_artefact_holds_back_its_new_versions_but_none_that_was_live():
    release("1")
    release("2")
    register("3", 0.41)
    check("3", cutoff=0.41)
    check("2", cutoff=UNFAIR_CUTOFF)
    assert Project().rollback(MODEL).restored == "1"
    register("1", name="renamed")
    Project().check(evidence().but(model=evidence().model.but(name="renamed")))
    for refused in (objections("3"), objections("1", "renamed")):
        assert "the rollback of scorecard 2, which has the same artefact" in refused
    assert [each.version for each in Project().standing(MODEL, "3").earlier_failures] == ["2"]
    assert Project().standing(MODEL, "1")
    Project().close_review(Project().reviews()[0].review, by="Head of Risk", decision="cleared", reason="Explained")
    assert Project().promote(MODEL, "3")


def test_a_new_artefact_needs_scores_of_its_own():
    release("1")
    register("2", hashes=OTHER_HASHES)
    resaved = applications().rename(columns={"pd": "new_pd"}).iloc[::-1]
    verdict = Project().check(
        Project().measure(resaved, model=MODEL, model_version="2", **COLUMNS | {"score": "new_pd"})
    )
    assert [(each.rule, each.statements[0].code) for each in verdict.results if each.outcome == "fail"] == [
        ("matches-registration", "scores-of-another")
    ]
    assert "scorecard 1, which has another artefact" in objections("2")
    assert Project().standing(MODEL, "1")
    with pytest.raises(InputError, match="not registered"):
        Project().register(registration("3", hashes=OTHER_HASHES, same_scores_as="7"))
    register("3", hashes=OTHER_HASHES, same_scores_as="1")
    assert check("3").exit_code == 0


@pytest.mark.parametrize(
    ("settings", "registered"),
    [
        ({"groups": ("sex", "age:40")}, {"protected_attributes": ["sex", "age:40"]}),
        ({"groups": ("sex", "race")}, {"protected_attributes": ["sex", "race"]}),
        ({"groups": ("sex", "race", "age:50")}, {"protected_attributes": ["sex", "race", "age:50"]}),
        ({"unknown": "race=Black"}, None),
        ({"where": "race=White,Asian"}, None),
        ({"weight": "age", "weight_means": "sample"}, None),
        ({"bins": 1}, None),
    ],
    ids=["than the split", "than before", "other bands", "unknown", "where", "weight", "bins"],
)
def test_a_narrower_test_must_be_registered_and_needs_a_waiver(settings, registered):
    release("1")
    register("2")
    check("2", **settings)
    assert "matches-registration fails" in objections("2")
    # One that nobody promotes does not become the test to go by.
    for version in "34":
        register(version, **registered or settings)
    check("4", **settings)
    assert [each.partition(":")[0] for each in Project().standing(MODEL, "4").reasons] == ["no-narrower-test fails"]
    terms = {"approver": "Head of Risk", "reason": "The product changed", "days": 30}
    Project().grant_waiver(MODEL, "4", rule="no-narrower-test", worst=2, **terms)
    assert Project().promote(MODEL, "4")


@pytest.mark.parametrize(
    ("features", "signed_off", "passes"),
    [
        (["debt_ratio", "race", "sex"], True, False),
        (["Applicant_Gender"], True, False),
        (["race1"], True, False),
        (["log_age"], False, False),
        (["card_holder_age"], False, False),
        (["age_at_loan"], False, False),
        (["bureau_date_of_birth"], False, False),
        (["age"], True, True),
        (["account_age", "trace_count", "essex"], False, True),
    ],
)
def test_prohibited_inputs(features, signed_off, passes):
    register(features=features, **{"legal_sign_off": {"name": "General Counsel"}} if signed_off else {})
    check()
    assert passes or "no-prohibited-inputs fails" in objections()
    assert Project().standing(MODEL).good_standing == passes
    succeed("report", "release", "evidence.json", "-o", "report.html")
    assert ", ".join(features) in Path("report.html").read_text()


def test_a_versions_own_attribute_is_no_feature():
    register(features=["postcode"], protected_attributes=["sex", "race", "age:40", "Postcode"])
    check()
    assert "one of the version's protected attributes" in objections()


def test_a_waiver_lasts_a_year_at_most_and_shows_who_stated_it():
    register(cutoff=UNFAIR_CUTOFF)
    check(cutoff=UNFAIR_CUTOFF)
    rule = {"id": "waiver-term", "at_most": 3660}
    long = write_yaml("long.yaml", {"policy": "long", "extends": "credit-governance", "rules": [rule]})
    project = Project(actor="modeller", config={"policies": ["credit-fairness", long]})
    terms = {
        "rule": "four-fifths",
        "attribute": "race",
        "worst": 0.1,
        "approver": "Chief Risk Officer",
        "reason": "Haste",
    }
    for term in ({"days": 367}, {"expires": "2999-01-01"}):
        with pytest.raises(InputError, match="allows 366"):
            project.grant_waiver(MODEL, "1", **terms, **term)
    project.grant_waiver(MODEL, "1", **terms, days=366)
    for command in (("waiver", "list"), ("model", "list"), ("model", "show", MODEL)):
        assert "Chief Risk Officer, as stated by modeller" in words(succeed(*command))
    project.adopt_policies()
    assert project.grant_waiver(MODEL, "1", **terms, days=1000).state == "in force"


def test_nothing_says_pass_beside_a_lapsed_waiver():
    register(features=["race"])
    terms = {"approver": "Head of Risk", "reason": "A trial", "days": 5}
    waiver = Project().grant_waiver(MODEL, "1", rule="no-prohibited-inputs", worst=1, **terms)
    check()
    assert Project().promote(MODEL, "1")
    for command in (("status",), ("model", "list"), ("model", "show", MODEL)):
        assert "no-prohibited-inputs through" in words(succeed(*command))
    assert "waiver ending" in Project().status().models[0].attention
    Project().revoke_waiver(waiver.record, reason="The trial ended")
    for command in (("status",), ("model", "list"), ("model", "show", MODEL)):
        said = words(succeed(*command)).lower()
        assert "pass" not in said
        assert "not good" in said or "not in good standing" in said


@pytest.mark.parametrize("dated", [False, True])
def test_a_failure_on_newer_data_stands(dated):
    release("1")
    failing = later(100, fair=False, dated=dated)
    assert at(200).check(failing).outcome == "fail"
    assert at(201).check(evidence())
    # Nor does it help to measure the same rows in a way that passes, or to come back under another number.
    narrow = later(100, fair=False, dated=False, where="race=White,Asian")
    at(202).check(narrow.but(data=failing.data))
    at(203).check(evidence())
    register("2")
    assert at(204).check(evidence("2"))
    for version in "12":
        assert "four-fifths fails for race" in " ".join(at(205).standing(MODEL, version).bars_rollback)
    assert at(300).check(later(210, seed=6))
    assert at(300).standing(MODEL, "1")


def test_the_latest_period_decides_and_a_validation_is_due_each_year():
    release("1")
    release("2")
    due = Project().standing(MODEL).validation_due
    assert 364 < (due - TODAY).days < 367
    with pytest.raises(InputError, match="still to come"):
        Project().check(later(100, version="2"))
    assert "yearly-validation fails" in at(370).standing(MODEL).reasons[0]
    assert "validation overdue" in at(370).status().models[0].attention
    assert at(370).check(evidence("2"))
    assert not at(370).standing(MODEL)

    validation = later(300, version="2")
    assert at(370).check(validation)
    assert not at(371).check(later(100, fair=False, version="2", seed=6))
    at(500).check(validation)
    standing = at(500).standing(MODEL)
    assert standing
    assert 364 < (standing.validation_due - TODAY).days - 370 < 367
    assert at(500).rollback(MODEL).restored == "1"


def test_only_a_version_that_was_live_does_without_its_split():
    register(trained_until="2020-01-01")
    assert [each.rule for each in Project().check(later(-100)).results if each.outcome == "fail"] == ["held-out-split"]
    assert Project().record_live(MODEL, "1", since="2021-03-01")
    assert Project().check(later(-100))
    assert not Project().check(later(-9000, seed=6))


def test_a_model_that_was_live_before_the_ledger_is_recorded_late():
    register("1")
    register("2")
    assert "before the ledger began" in run("model", "record-live", MODEL, "1", "--since", "2999-01-01").stderr
    succeed("model", "record-live", MODEL, "1", "--since", "2021-03-01")
    assert run("model", "record-live", MODEL, "2", "--since", "2020-01-01").exit_code == 2
    succeed("model", "record-live", MODEL, "2", "--since", "2022-06-01")
    assert [
        [it.version for it in Project().live_at(MODEL, day).live] for day in ("2021-02-28", "2022-01-01", TODAY)
    ] == [[], ["1"], ["2"]]
    assert "recorded late" in words(succeed("model", "show", MODEL, "--at", "2022-01-01"))
    assert not Project().standing(MODEL)


def test_from_a_scored_file_to_production_in_four_commands():
    applications().to_csv("scored.csv", index=False)
    with write_ledger() as ledger:
        record_split(ledger, split())
    Path("manifest.json").write_bytes(split().as_bytes())
    Path("model.bin").write_bytes(b"weights")
    write_yaml("fairpolicy.yaml", {"columns": COLUMNS})
    named = {kind.replace("-", "_"): write_yaml(f"{kind}.yaml", prose(kind)) for kind in ("model-card", "datasheet")}
    write_yaml(
        "model.yaml", registration(split="manifest.json", hashes={"artefact": "model.bin", "code": "4f2a9c1"}, **named)
    )

    succeed("model", "register", "model.yaml")
    succeed("evidence", "scored.csv", "--model", MODEL, "--model-version", "1")
    succeed("check", "evidence.json")
    succeed("model", "promote", MODEL, "1")

    shown = words(succeed("model", "show", MODEL))
    assert f"{sha256(b'weights').hexdigest()} (checked)" in shown
    assert "4f2a9c1 (stated, not checked)" in shown
    size = len(Project().records())
    succeed("model", "register", "model.yaml")
    assert len(Project().records()) == size
    applications()[:5000].to_csv("part.csv", index=False)
    assert "not the held-out rows" in succeed("evidence", "part.csv", "--model", MODEL, "--model-version", "1").stderr


def test_a_bundle_is_reproduced_from_its_data():
    register()
    honest = Project().measure(applications(), model=MODEL, model_version="1", **COLUMNS)
    Project().check(honest)
    honest.save("evidence.json")
    assert not Project().reproduce(honest, applications()).independent
    applications().to_csv("scored.csv", index=False)
    found = Project(actor="validator").reproduce("evidence.json", "scored.csv")
    assert (found.outcome, found.independent, found.same_data) == ("pass", True, False)
    assert "agrees (record 7, validator)" in words(succeed("model", "show", MODEL))

    unfair = pd.DataFrame(generate_portfolio(60_000, seed=1, extra_risk=RISK, penalty={"Black": 1.5}))
    true = Project().measure(unfair, model=MODEL, model_version="1", **COLUMNS)
    claimed = honest.but(data=honest.data.but(sha256=true.data.sha256))
    assert Project().check(claimed)
    assert "the bundle approves" in Project(actor="validator").reproduce(claimed, unfair).differences[0]
    assert "Measured again by validator" in objections()


def test_a_review_has_an_owner_and_a_date():
    release("1")
    release("2")
    Project().rollback(MODEL)
    [review] = Project().reviews()
    assert (review.owner, (review.due - review.event_at).days) == ("Head of Credit Risk", 30)
    assert "only be brought forward" in run("review", "assign", review.review, "--due", "2999-01-01").stderr
    succeed("review", "assign", review.review, "--owner", "Head of Validation", "--due", (TODAY + timedelta(3)).date())
    assert "with Head of Validation" in words(succeed("status"))
    assert ["review overdue" in at(days).status().models[0].attention for days in (3, 4)] == [False, True]
    assert f"{MODEL}: not monitored and review open" in words(succeed("status"))


def test_a_search_is_asked_for_after_a_failure_or_with_a_waiver():
    def searched(version):
        verdict = Project().check(evidence(version))
        assert verdict
        return next(each.outcome for each in verdict.results if each.rule == "alternatives-searched")

    register("1")
    assert searched("1") == "pass"
    terms = {"attribute": "race", "worst": 0.5, "approver": "Head of Risk", "reason": "A trial", "days": 5}
    Project().grant_waiver(MODEL, "1", rule="four-fifths", **terms)
    assert searched("1") == "fail"
    check("1", cutoff=UNFAIR_CUTOFF)
    register("2")
    assert searched("2") == "fail"
    rows = pd.DataFrame(generate_portfolio(60_000, seed=2, extra_risk=RISK, first_id=100_000))
    search = {"candidate": "history:points", "groups": "race", "approval_rate": 0.8, **COLUMNS}
    Project().alternatives(rows, model=MODEL, model_version="2", **search)
    assert searched("2") == "pass"


def test_a_false_bundle_that_gets_on_record_decides_nothing_and_keeps_no_true_one_out():
    register("1", 0.41)
    check("1", cutoff=0.41)
    register("2", 0.4095)
    true = Project().measure(applications(), model=MODEL, model_version="2", **COLUMNS)
    passing = evidence("2", cutoff=0.41)
    columns = passing.settings.columns.but(cutoff=0.4095)
    false = passing.but(
        settings=passing.settings.but(columns=columns), around_cutoff=None, data=passing.data.but(scores_sha256=None)
    )
    strict = write_yaml(
        "strict.yaml", {"policy": "strict", "rules": [{"id": "auc", "metric": "auc", "at_least": 0.99}]}
    )
    Project().adopt_policies()
    assert Project().check(false, ["credit-fairness", "credit-governance", strict]).outcome == "fail"
    assert "of the same scores at 0.41" in objections("2")
    assert Project().standing(MODEL, "1")
    assert Project().reproduce(true, applications())
    assert Project().check(true)
    assert Project().promote(MODEL, "2")


def test_a_looser_file_opens_no_way_back_either():
    register("1", UNFAIR_CUTOFF)
    Project().record_live(MODEL, "1", since="2021-01-01")
    release("2")
    write_yaml("fairpolicy.yaml", {"policies": [loosened_copy(), "credit-governance"]})
    assert check("1", cutoff=UNFAIR_CUTOFF).exit_code == 0
    assert not Project().rollback(MODEL)
    assert [each.good_standing for each in Project().versions()] == [False, True]


def test_neither_a_new_cutoff_nor_a_trial_policy_sheds_a_failure_on_newer_data():
    release("1")
    at(200).check(later(100, fair=False))
    register("2", 0.400001)
    assert at(200).check(evidence("2", cutoff=0.400001))
    lax = write_yaml(
        "lax.yaml", {"policy": "lax", "rules": [{"id": "kept", "metric": "retention_months", "at_least": 1}]}
    )
    assert at(200).check(later(150, version="2", seed=6, rows=40), lax)
    at(200).check(evidence("2", cutoff=0.400001))
    assert "On newer data" in " ".join(at(200).promote(MODEL, "2").objections)
    # The same period with corrected scores is a way out, though the version was never live.
    at(200).check(later(100, version="2"))
    at(200).check(evidence("2", cutoff=0.400001))
    assert at(200).promote(MODEL, "2")


def test_scores_that_were_checked_for_the_wrong_version_can_be_given_back():
    register("1")
    register("2", hashes=OTHER_HASHES)
    check("2")
    assert check("1").exit_code == 1
    own = applications().assign(pd=lambda rows: (rows["pd"] * 0.99).round(5))
    Project().check(Project().measure(own, model=MODEL, model_version="2", **COLUMNS))
    assert Project().promote(MODEL, "1")
