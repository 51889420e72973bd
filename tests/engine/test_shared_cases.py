"""Small inputs whose right verdict is known."""

import pytest
from counts import causes
from running import run, shared
from tables import bundle_of, refusal

import fairpolicy

COUNTED = {"approved": "decision=approved", "good_payer": "default=0", "count": "n", "groups": "race"}
SCORED = COUNTED | {"score": "pd", "score_means": "default"}
PLAIN = ("--approved", "d=1", "--group", "g")


def judged(name, **columns):
    evidence = fairpolicy.measure(shared(f"cases/verdicts/{name}.csv"), **columns)
    verdict = fairpolicy.check(evidence, "credit-fairness", record=False)
    return verdict.outcome, {(each.rule, each.segment) if each.segment else each.rule: each for each in verdict.results}


def approved(bundle):
    return {it["name"]: (it["counts"]["approved"], it["counts"]["rows"]) for it in bundle["attributes"][0]["groups"]}


def test_estimated_groups():
    outcome, results = judged("estimated-groups", **SCORED | {"groups": None}, group_probabilities="race=A,B")
    assert outcome == "inconclusive"
    for rule, truth in {"demographic-parity": 0.15, "equal-opportunity": 0.075, "calibration-bias": 0.03}.items():
        assert causes(results[rule]) == ["estimated-groups"]
        assert results[rule].value < results[rule].limit
        assert results[rule].linear_value == pytest.approx(truth, abs=0.001)


def test_equally_miscalibrated():
    outcome, results = judged("equally-miscalibrated", **SCORED)
    assert (outcome, results["calibration-each-group"].value) == ("fail", pytest.approx(0.075, abs=0.001))


def test_young_loans():
    outcome, results = judged("young-loans", **SCORED)
    assert (outcome, causes(results["calibration-bias"])) == ("inconclusive", ["missing-outcomes"])
    assert "--matures-after" in results["calibration-bias"].message


def test_declined_coded_bad():
    result = judged("declined-coded-bad", **COUNTED)[1]["equal-opportunity"]
    assert (result.outcome, result.value) == ("inconclusive", None)


def test_fair_but_noisy():
    outcome, results = judged("fair-but-noisy", **SCORED)
    assert (outcome, causes(results["equal-opportunity"])) == ("inconclusive", ["noise"])


def test_two_products():
    outcome, results = judged("two-products", **SCORED, by="product")
    assert (outcome, results["demographic-parity"].outcome) == ("fail", "pass")
    assert [results["demographic-parity", each].outcome for each in ("card", "loan")] == ["fail", "fail"]


def test_a_delta_table():
    assert approved(bundle_of(shared("cases/files/delta-table"), *PLAIN)) == {"A": (160, 200), "B": (124, 200)}
    assert run("check", "bundle.json").exit_code == 1


def test_a_code_among_scores():
    file = shared("cases/files/score-code-9999.csv")
    options = "--score", "fico", "--score-means", "points", "--cutoff", "660", "--group", "g"
    assert "--unknown fico=9999" in refusal(file, *options)
    assert approved(bundle_of(file, *options, "--unknown", "fico=9999"))["B"] == (70, 120)
    assert run("check", "bundle.json").exit_code == 1


def test_rows_of_totals_and_stray_quotes():
    assert 'line 6, column "g": "Total"' in refusal(shared("cases/files/total-rows.csv"), *PLAIN, "--count", "n")
    assert "line 12: a quote opens here" in refusal(shared("cases/files/stray-quotes.tsv"), *PLAIN)
