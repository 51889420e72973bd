import json
import runpy
from pathlib import Path

import pandas as pd
import pytest
from counts import decisions, evidence_of
from numpy.random import default_rng
from running import ROOT, run

import fairpolicy
from fairpolicy.analysis.comparison import compare_evidence
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.evidence.portfolio import generate_portfolio

SCORED = {"score": "pd", "score_means": "default", "good_payer": "default=0"}


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(generate_portfolio(30_000, seed=1, extra_risk={"Black": 0.5}))


def test_each_gap_and_each_measure_of_utility_is_set_side_by_side(frame):
    for name, cutoff in (("before", 0.12), ("after", 0.4)):
        fairpolicy.measure(frame, **SCORED, groups=["race", "sex"], cutoff=cutoff).save(f"{name}.json")
    stakes = ["--gain", "1", "--loss", "3"]
    found = json.loads(run("compare", "before.json", "after.json", *stakes, "--format", "json").stdout)
    changes = {(each["attribute"], each["metric"]): each for each in found["gaps"] + found["utility"]}

    def judged(*key):
        return changes[key]["direction"], changes[key]["beyond_noise"]

    assert (
        judged("race", "disparate_impact_ratio") == judged("race", "equal_opportunity_difference") == ("better", True)
    )
    assert judged(None, "bad_rate_among_approved") == ("worse", True)
    assert judged(None, "approval_rate") == ("higher", True)
    assert judged(None, "auc") == ("same", False)
    assert not changes["sex", "demographic_parity_difference"]["beyond_noise"]
    earned = ((frame["pd"] <= 0.4) * (1 - 4 * frame["default"])).mean()
    assert changes[None, "profit"]["after"]["value"] == pytest.approx(earned)
    assert "same applicants" in found["notes"][0]

    printed = run("compare", "before.json", "after.json", *stakes).stdout
    assert "better, beyond noise" in printed
    assert max(map(len, printed.splitlines())) <= 80
    in_python = fairpolicy.compare("before.json", "after.json", gain=1, loss=3).to_frame()
    assert in_python.loc[("", "profit"), "after"] == pytest.approx(earned)


def test_what_only_one_bundle_has_is_listed_and_not_compared(frame):
    before = fairpolicy.measure(frame, **SCORED, groups=["race", "age:25"], cutoff=0.2)
    after = fairpolicy.measure(frame.head(9000), approved="decision=approved", groups=["sex", "age:30"])
    found = fairpolicy.compare(before, after, gain=1, loss=3)
    assert all(each.change is None and each.beyond_noise is None for each in found.gaps if each.attribute != "age")
    notes = " ".join(found.notes)
    for said in (
        "race was measured only before",
        "not between the same groups",
        "different applicants",
        "Profit needs",
    ):
        assert said in notes


def test_two_samples_of_one_model_seldom_differ_beyond_noise():
    generator = default_rng(0)
    samples = [
        evidence_of(decisions(a=(generator.binomial(2000, 0.6), 2000), b=(generator.binomial(2000, 0.7), 2000)))
        for _ in range(40)
    ]
    needs = load_policy("credit-fairness").evidence
    alarms = [
        compare_evidence(a, b, needs=needs).gaps[1].beyond_noise for i, a in enumerate(samples) for b in samples[:i]
    ]
    assert 0.01 < sum(alarms) / len(alarms) < 0.10


def test_the_retraining_example_documents_its_trade_off():
    runpy.run_path(str(ROOT / "examples/retraining/reweigh.py"), run_name="__main__")
    found = fairpolicy.compare("before.json", "after.json").to_frame()
    assert tuple(found.loc[("race", "disparate_impact_ratio"), ["direction", "beyond_noise"]]) == ("better", True)
    assert run("compare", "before.json", "after.json", "-o", "trade-off.yaml").exit_code == 0
    Path("model.yaml").write_text(
        "{name: m, version: 2, owner: Head of Credit Risk, features: [x], thresholds: {cutoff: 0.25},\n"
        " protected_attributes: [race], mitigation: {method: reweighing, settings: {attribute: race}},\n"
        f" hashes: {{artefact: {'a' * 64}, code: abc, training_data: {'b' * 64}}}}}"
    )
    assert run("model", "register", "model.yaml").exit_code == 0
    assert run("model", "attach", "m", "2", "trade-off.yaml", "--kind", "mitigation").exit_code == 0

    from ledgers import read_ledger

    from fairpolicy.registry.dossier import read_dossier

    with read_ledger() as ledger:
        drawn = read_dossier(ledger, "m", "2").mitigation.trade_off
    assert drawn.chosen.fairness == pytest.approx(found.loc[("race", drawn.metric), "after"], abs=1e-4)


def test_losing_the_outcomes_of_the_declined_improves_nothing(frame):
    known = (frame["pd"] <= 0.12) | (frame["id"] % 100 == 0)
    sliver = frame.assign(default=frame["default"].astype("Int64").where(known))
    whole, part = (fairpolicy.measure(each, **SCORED, groups=["race"], cutoff=0.12) for each in (frame, sliver))
    found = fairpolicy.compare(whole, part, gain=1, loss=3)
    assert {each.direction for each in found.gaps + found.utility} == {"same", None}
    assert any("The later bundle knows outcomes mostly" in each for each in found.notes)
    alike = {each.metric for each in fairpolicy.compare(part, part, gain=1, loss=3).utility}
    assert alike == {"approval_rate", "bad_rate_among_approved", "auc", "brier_score", "expected_calibration_error"}
