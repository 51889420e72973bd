"""`remediate` as it is used. What it prints is held against `evidence`, `check` and pandas."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pages import page
from running import run, shared

import fairpolicy
from fairpolicy.core.strict_yaml import Document
from fairpolicy.evidence.portfolio import generate_portfolio
from fairpolicy.registry.registration_files import load_registration

SCORED = {"score": "pd", "score_means": "default", "good_payer": "default=0", "groups": ["race", "sex"]}
OPTIONS = [
    "--score",
    "pd",
    "--score-means",
    "default",
    "--good-payer",
    "default=0",
    "--group",
    "race",
    "--group",
    "sex",
]
MOVABLE = ("four-fifths", "demographic-parity", "equal-opportunity")


@cache
def portfolio(rows=40_000, seed=1, **risk):
    return pd.DataFrame(generate_portfolio(rows, seed, extra_risk=risk or {"Black": 0.35}, cutoff=0.12))


def saved(frame=None, **options):
    (portfolio() if frame is None else frame).to_csv("scored.csv", index=False, **options)
    return "scored.csv"


def remediate(*arguments):
    result = run("remediate", *arguments, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def words(text):
    return " ".join(text.split())


def checked(frame, **columns):
    verdict = fairpolicy.check(fairpolicy.measure(frame, **columns), "credit-fairness", record=False)
    return {(each.rule, each.attribute): each for each in verdict.results}


def assert_as_checked(candidate, results):
    assert len(candidate.results) == len(results)
    for each in candidate.results:
        twin = results[each.rule, each.attribute]
        assert (each.outcome, each.value) == (twin.outcome, pytest.approx(twin.value, abs=1e-9))


def test_the_best_cutoff_on_the_taiwan_data_passes_when_handed_back():
    data = shared("data/taiwan_scored.csv")
    columns = ["--score", "pd", "--score-means", "default", "--bad-payer", "default=1", "--group", "age:25"]
    best = remediate(data, *columns, "--approved", "decision=approved")["candidates"][0]
    assert (best["method"], best["outcome"]) == ("common-cutoff", "pass")
    assert run("evidence", data, *columns, "--cutoff", best["cutoff"]).exit_code == 0
    assert run("check", "evidence.json", "--policy", "credit-fairness", "--no-record").exit_code == 0
    accuracy = json.loads(Path("evidence.json").read_text())["overall"]["metrics"]["accuracy"]["value"]
    assert best["accuracy"] == accuracy >= 0.81
    assert 0.38 <= best["cutoff"] < 0.5


def test_every_candidate_has_the_price_and_the_results_of_its_own_decisions():
    frame = portfolio()
    found = fairpolicy.remediate(frame, **SCORED, approved="decision=approved", gain=1, loss=4, per_group="race")
    assert {each.method for each in found.candidates} == {"common-cutoff", "group-cutoffs"}
    assert found.present.outcome == "fail"
    good = frame["default"] == 0
    for each in found.candidates:
        approved = frame["pd"] <= (frame["race"].map(each.cutoffs) if each.cutoffs else each.cutoff)
        assert each.approval_rate == pytest.approx(approved.mean())
        assert each.accuracy == pytest.approx((approved == good).mean())
        assert each.bad_rate == pytest.approx((~good[approved]).mean())
        assert each.profit == pytest.approx((approved * np.where(good, 1, -4)).mean())
        assert each.changed == pytest.approx((approved != (frame["decision"] == "approved")).mean())
        assert_as_checked(each, checked(frame.assign(new=approved), **SCORED, approved="new=true"))
    profits = [each.profit for each in found.candidates if each.safe]
    assert profits == sorted(profits, reverse=True)


def test_cutoffs_per_group_come_only_on_request_and_with_the_warning():
    plain, asked = remediate(saved(), *OPTIONS), remediate("scored.csv", *OPTIONS, "--per-group", "RACE")
    assert {each["method"] for each in plain["candidates"]} == {"common-cutoff"}
    assert any(each["attribute"] == "race" for each in asked["candidates"])
    assert "12 CFR 1002.6(b)(1)" in asked["notes"][0]
    assert not plain["notes"]


@pytest.mark.parametrize(
    ("given", "means", "said"),
    [
        (["--cutoff", "0.12", "--gain", "1", "--loss", "3"], "profit", "Best means the most profit"),
        (["--cutoff", "0.12"], "changed", "Best means the fewest changed decisions"),
        ([], "accuracy", "With no present decision to stay close to, best means the highest accuracy"),
    ],
)
def test_it_says_what_best_means(given, means, said):
    found = remediate(saved(), *OPTIONS, *given)
    assert found["best_means"] == means
    worth = [each[means] for each in found["candidates"] if each["outcome"] == "pass"]
    assert worth == sorted(worth, reverse=means == "changed")
    assert (found["present"] is None) == (not given)
    printed = run("remediate", "scored.csv", *OPTIONS, *given).stdout
    assert said in words(printed)
    assert max(map(len, printed.splitlines())) <= 80


def test_scores_alone_are_searched_on_approval_rates_and_never_pass():
    found = fairpolicy.remediate(portfolio(), score="pd", score_means="default", groups="race")
    best = found.candidates[0]
    assert (found.best_means, best.cutoff_outcome, best.outcome) == ("strictness", "pass", "inconclusive")
    assert best.accuracy is None
    assert {"equal-opportunity", "support"} <= {each.rule for each in found.beyond_cutoffs}


def test_outcomes_of_the_approved_alone_price_nothing():
    frame = portfolio().assign(default=lambda each: each["default"].where(each["decision"] == "approved"))
    found = fairpolicy.remediate(frame, **SCORED, approved="decision=approved")
    best = found.candidates[0]
    assert (best.outcome, best.accuracy, best.bad_rate) == ("inconclusive", None, None)
    with pytest.raises(fairpolicy.InputError, match="profit needs the outcomes of both"):
        fairpolicy.remediate(frame, **SCORED, approved="decision=approved", gain=1, loss=2)


def test_approving_nearly_everyone_is_not_offered_and_the_nearest_miss_is():
    data = saved(portfolio(Black=1.2))
    result = run("remediate", data, *OPTIONS, "--cutoff", "0.12", "-o", "mitigation.yaml")
    assert result.exit_code == 0
    assert "No cut-off that approves 10% to 95% of applicants was found" in words(result.stdout)
    assert "The nearest miss is" in words(result.stdout)
    assert "was not written" in result.stderr
    assert not Path("mitigation.yaml").exists()
    [miss] = remediate(data, *OPTIONS, "--cutoff", "0.12")["candidates"]
    assert (miss["outcome"], miss["margin"]) == ("fail", None)
    assert 0.94 < miss["approval_rate"] <= 0.95
    wider = remediate(data, *OPTIONS, "--cutoff", "0.12", "--approve-at-most", "100%")["candidates"][0]
    assert wider["cutoff_outcome"] == "pass"
    assert wider["approval_rate"] > 0.95


def test_a_rule_that_no_cutoff_can_mend_is_named_and_keeps_the_candidate_from_passing():
    frame = pd.DataFrame(generate_portfolio(60_000, 2, penalty={"Black": 0.4}, cutoff=0.12))
    found = fairpolicy.remediate(frame, **SCORED, approved="decision=approved")
    assert (found.candidates[0].cutoff_outcome, found.candidates[0].outcome) == ("pass", "fail")
    assert ("calibration-bias", "race") in {(each.rule, each.attribute) for each in found.beyond_cutoffs}


def test_the_cheapest_is_the_best_of_all_cutoffs_that_pass_on_the_taiwan_data():
    frame = pd.read_csv(shared("data/taiwan_scored.csv"))
    good, young = frame["default"] == 0, frame["age"] < 25

    def profit_if_fair(cutoff):
        approved = frame["pd"] <= cutoff
        rates, tpr = approved.groupby(young).mean(), approved[good].groupby(young).mean()
        fair = np.ptp(rates) <= 0.1 and rates.min() >= 0.8 * rates.max() and np.ptp(tpr) <= 0.05
        return (approved * np.where(good, 1, -2)).mean() if fair and 0.1 <= approved.mean() <= 0.95 else -np.inf

    columns = {"score": "pd", "score_means": "default", "bad_payer": "default=1", "groups": "age:25"}
    runs = [fairpolicy.remediate(frame, **columns, cutoff=0.25, gain=1, loss=2, seed=seed) for seed in range(3)]
    safe, cheapest = runs[0].candidates
    assert (safe.safe, safe.cheapest, cheapest.safe, cheapest.cheapest) == (True, False, False, True)
    assert cheapest.profit == pytest.approx(max(profit_if_fair(step / 200) for step in range(20, 180)))
    assert safe.profit < cheapest.profit
    assert cheapest.chance_of_passing < 0.85 < safe.chance_of_passing
    assert all(each.to_frame().equals(runs[0].to_frame()) for each in runs)


@pytest.mark.parametrize("seed", range(3))
def test_every_label_is_that_of_check_on_the_same_rows(seed):
    frame = portfolio(4000, seed)
    for each in fairpolicy.remediate(frame, **SCORED, cutoff=0.12, margin=seed / 2).candidates:
        assert_as_checked(each, checked(frame, **SCORED, cutoff=each.cutoff))


@pytest.mark.parametrize(
    "pairs",
    [
        "reference_groups: {race: White}",
        "may_be_favoured: {race: Asian}",
        "reference_groups: {race: [White, Hispanic]}, may_be_favoured: {race: Asian}",
    ],
)
def test_the_cheapest_is_that_of_the_pairs_which_the_policy_compares(pairs):
    Path("bank.yaml").write_text(f"policy: bank\nextends: credit-fairness\nevidence: {{{pairs}}}\n")
    frame, columns = portfolio(Black=0.35, Asian=-0.3), SCORED | {"groups": "race"}

    def passes(cutoff):
        verdict = fairpolicy.check(fairpolicy.measure(frame, **columns, cutoff=cutoff), "bank.yaml", record=False)
        return all(each.outcome == "pass" for each in verdict.results if each.rule in MOVABLE)

    found = fairpolicy.remediate(frame, **columns, cutoff=0.12, policy="bank.yaml", per_group="race").candidates
    own, common = (next(it for it in found if it.cheapest and bool(it.cutoffs) == wanted) for wanted in (True, False))
    assert (passes(common.cutoff), passes(round(common.cutoff - 0.005, 3))) == (True, False)
    assert (own.cutoff_outcome, own.margin) == ("pass", 0)


def test_a_cutoff_has_no_overrides_and_the_prices_of_those_whom_it_approves():
    frame = portfolio().assign(rate=lambda each: 5 + 20 * each["pd"])
    frame["decision"] = frame["decision"].mask((frame["race"] == "White") & (frame["id"] % 4 == 0), "approved")
    asked, policies = SCORED | {"price": "rate"}, ["credit-fairness", "credit-decisions"]
    found = fairpolicy.remediate(frame, **asked, approved="decision=approved", cutoff=0.12, policy=policies)
    assert ("overrides", "fail") in [(each.rule, each.outcome) for each in found.present.results]
    best = found.candidates[0]
    verdict = fairpolicy.check(fairpolicy.measure(frame, **asked, cutoff=best.cutoff), policies, record=False)
    assert {it.key: (it.outcome, it.value) for it in best.results} == {
        it.key: (it.outcome, it.value) for it in verdict.results
    }


def test_a_policy_that_wants_the_whole_interval_within_the_limit_gets_a_cutoff_that_passes_it():
    rule = "{id: equal-opportunity, marginal_pass: inconclusive}"
    Path("bank.yaml").write_text(f"policy: bank\nextends: credit-fairness\nrules: [{rule}]\n")
    usual, strict = (
        fairpolicy.remediate(portfolio(), **SCORED, cutoff=0.12, policy=policy).candidates[-1]
        for policy in ("credit-fairness", "bank.yaml")
    )
    assert (strict.cheapest, strict.cutoff_outcome) == (True, "pass")
    assert strict.cutoff > usual.cutoff


def test_the_safe_choice_holds_on_new_applicants_and_the_chances_are_honest():
    columns, future = SCORED | {"groups": "race"}, portfolio(400_000, 99)
    races, good, scores = pd.factorize(future["race"])[0], future["default"].to_numpy() == 0, future["pd"].to_numpy()

    def holds(cutoff, rows):
        approved = scores[rows] <= cutoff
        rates, tpr = (
            np.bincount(races[rows], approved * among) / np.bincount(races[rows], among)
            for among in (np.ones(len(approved)), good[rows])
        )
        return np.ptp(rates) <= 0.1 and rates.min() >= 0.8 * rates.max() and np.ptp(tpr) <= 0.05

    found = [fairpolicy.remediate(portfolio(20_000, seed), **columns, cutoff=0.12).candidates for seed in range(12)]
    assert sum(safe.safe and holds(safe.cutoff, slice(None)) for safe, *_ in found) >= 11
    for place in (0, -1):
        seen = [holds(each[place].cutoff, slice(start, None, 20)) for each in found for start in range(20)]
        assert np.mean([each[place].chance_of_passing for each in found]) == pytest.approx(np.mean(seen), abs=0.15)


def test_many_attributes_are_searched_without_crossing_them():
    generator, frame = np.random.default_rng(0), portfolio()
    more = {f"a{number}": generator.choice(list("wxyz"), len(frame)) for number in range(10)}
    frame, columns = frame.assign(**more), SCORED | {"groups": ["race", *more]}
    best = fairpolicy.remediate(frame, **columns, cutoff=0.12).candidates[0]
    assert_as_checked(best, checked(frame, **columns, cutoff=best.cutoff))


def test_the_answer_depends_on_neither_row_order_nor_spelling_nor_counting():
    frame = portfolio().assign(pd=lambda each: each["pd"].round(3))
    answer = remediate(saved(frame), *OPTIONS, "--cutoff", "0.12")["candidates"]
    messy = frame.sample(frac=1, random_state=0)
    messy.loc[messy.index[:500], "sex"] = messy["sex"].str.upper()
    assert remediate(saved(messy, sep=";", decimal=","), *OPTIONS, "--cutoff", "0.12")["candidates"] == answer
    counted = saved(frame.groupby(["pd", "default", "race", "sex"]).size().reset_index(name="n"))
    assert remediate(counted, *OPTIONS, "--cutoff", "0.12", "--count", "n")["candidates"] == answer


def test_points_and_probabilities_of_repaying_are_cut_from_above():
    frame = portfolio().assign(repay=lambda each: 1 - each["pd"], points=lambda each: 850 - 550 * each["pd"] ** 0.5)
    for name in ("repay", "points"):
        best = fairpolicy.remediate(frame, **SCORED | {"score": name, "score_means": name}).candidates[0]
        assert best.cutoff_outcome == "pass"
        assert best.approval_rate == pytest.approx((frame[name] >= best.cutoff).mean())


def with_weights(frame):
    return frame.assign(w=np.random.default_rng(0).choice([1, 2.5, 8], len(frame))), {"weight": "w"}


def with_reject_inference(frame):
    hidden = (frame["decision"] == "declined") & (frame["id"] % 2 == 0)
    weights = np.where((frame["decision"] == "declined") & ~hidden, 2, 1)
    return frame.assign(w=weights, default=frame["default"].mask(hidden)), {"weight": "w", "weight_means": "outcomes"}


def with_probabilities(frame):
    black, female = (
        np.where(frame[column] == name, 0.9, 0.05) for column, name in [("race", "Black"), ("sex", "male")]
    )
    columns = {"groups": ["age:40"], "group_probabilities": ["bisg=black,other", "name=f,m"]}
    return frame.assign(black=black, other=1 - black, f=female, m=1 - female), columns


def with_unknowns(frame):
    changed = frame.assign(
        race=frame["race"].mask(frame["id"] % 9 == 0), age=frame["age"].mask(frame["id"] % 7 == 0, 8888)
    )
    return changed, {"groups": ["race", "age:30,62", "race+sex"], "unknown": ["age=8888"]}


@pytest.mark.parametrize("change", [with_weights, with_reject_inference, with_probabilities, with_unknowns])
def test_weights_probabilities_and_unknown_groups_count_as_in_evidence(change):
    frame, more = change(portfolio())
    best = fairpolicy.remediate(frame, **SCORED | more, cutoff=0.12).candidates[0]
    results = checked(frame, **SCORED | more, cutoff=best.cutoff)
    assert_as_checked(best, results)
    overall = fairpolicy.measure(frame, **SCORED | more, cutoff=best.cutoff).overall.metrics
    assert best.approval_rate == pytest.approx(overall["approval_rate"].value)
    assert best.accuracy == pytest.approx(overall["accuracy"].value)


def test_a_group_that_the_policy_sets_aside_does_not_steer_the_search():
    Path("bank.yaml").write_text("policy: bank\nextends: credit-fairness\nevidence: {set_aside_below: 6000}\n")
    best = fairpolicy.remediate(portfolio(), **SCORED, cutoff=0.12, policy="bank.yaml").candidates[-1]
    assert (best.cutoff, best.cutoff_outcome) == (0.12, "pass")


def registration(mitigation, **changes):
    content = {
        "name": "scorecard",
        "version": "2",
        "owner": "Head of Credit Risk",
        "features": ["history"],
        "protected_attributes": ["race", "sex"],
        "mitigation": mitigation,
        "hashes": {"artefact": "a" * 64, "code": "4f2a9c1", "training_data": "b" * 64},
    }
    Path("model.yaml").write_text(yaml.safe_dump(content | changes))
    return "model.yaml"


def test_the_choice_is_registered_with_its_trade_off_and_satisfies_the_rule():
    found = remediate(saved(), *OPTIONS, "--cutoff", "0.12", "--choose", "2", "-o", "mitigation.yaml")
    chosen = found["candidates"][1]
    wrong = run("model", "register", registration("mitigation.yaml", thresholds={"cutoff": 0.12}))
    assert (wrong.exit_code, "is not the mitigation's" in wrong.stderr) == (2, True)
    assert (
        run("model", "register", registration("mitigation.yaml", thresholds={"cutoff": chosen["cutoff"]})).exit_code
        == 0
    )
    assert run("model", "attach", "scorecard", "2", "mitigation.yaml", "--kind", "mitigation").exit_code == 0

    drawn = load_registration(Document.read(Path("model.yaml")), Path()).registration.mitigation.trade_off
    gaps = [each for each in chosen["results"] if each["rule"] in MOVABLE[1:]]
    tightest = max(gaps, key=lambda each: each["value"] / each["limit"])
    assert (drawn.rule, drawn.attribute, drawn.utility) == (tightest["rule"], "race", "accuracy")
    assert drawn.before.fairness > drawn.limit >= drawn.chosen.fairness
    assert drawn.chosen in drawn.curve
    for point in drawn.curve[::10]:
        measured = fairpolicy.measure(portfolio(), **SCORED, cutoff=point.cutoff)
        assert point.fairness == pytest.approx(measured.attributes[0].gaps[drawn.metric].value, abs=1e-5)
        assert point.utility == pytest.approx(measured.overall.metrics["accuracy"].value, abs=1e-5)
    evidence = fairpolicy.measure(portfolio(), **SCORED, cutoff=chosen["cutoff"], model="scorecard", model_version="2")
    results = {each.rule: each.outcome for each in fairpolicy.check(evidence).results}
    assert results["mitigation-documented"] == "pass"


def test_cutoffs_per_group_are_registered_only_with_a_named_legal_sign_off():
    remediate(saved(), *OPTIONS, "--cutoff", "0.12", "--per-group", "race", "-o", "mitigation.yaml")
    thresholds = {"other": {"see": "mitigation"}}
    for sign_off in ({}, {"legal_sign_off": {"name": "TBD"}}, {"legal_sign_off": {"reference": "memo 12"}}):
        refused = run("model", "register", registration("mitigation.yaml", thresholds=thresholds, **sign_off))
        assert refused.exit_code == 2
        assert "name" in refused.stderr
    signed = registration(
        "mitigation.yaml",
        thresholds=thresholds,
        legal_sign_off={"name": "General Counsel", "reference": "<b>Opinion 12</b>"},
    )
    assert run("model", "register", signed).exit_code == 0
    fairpolicy.measure(portfolio(), **SCORED, cutoff=0.12, model="scorecard", model_version="2").save("evidence.json")
    named = "Legal sign-off General Counsel (<b>Opinion 12</b>)"
    assert named in words(run("model", "show", "scorecard", "2").stdout)
    assert named in page("release").text


def test_a_choice_replaces_an_earlier_one_and_no_other_file():
    search = ["remediate", saved(), *OPTIONS, "--cutoff", "0.12", "-o"]
    assert [run(*search, "choice.yaml").exit_code for _ in range(2)] == [0, 0]
    fairpolicy.measure(portfolio(), **SCORED, cutoff=0.12).save("evidence.json")
    written = Path("choice.yaml").read_text() + "owner: Head of Credit Risk\n"
    Path("model.yaml").write_text(written)
    for command in (search, ["compare", "evidence.json", "evidence.json", "-o"]):
        result = run(*command, "model.yaml")
        assert (result.exit_code, "would be lost" in result.stderr) == (2, True)
    assert Path("model.yaml").read_text() == written


def test_it_says_when_no_cutoff_needs_changing_though_other_rules_are_unsettled():
    found = remediate(saved(), "--score", "pd", "--score-means", "default", "--group", "sex", "--cutoff", "0.12")
    assert found["present"]["outcome"] == "inconclusive"
    assert "The present decisions already meet every rule that the search could aim at." in found["notes"]


@pytest.mark.parametrize(
    ("mitigation", "other", "needed"),
    [
        ({"method": "Per-group cut-offs", "settings": {"Black": 0.3}}, {}, True),
        ({"method": "ThresholdOptimizer", "settings": {"constraints": "demographic_parity"}}, {}, True),
        ({"method": "post-processing", "settings": {"thresholds": {"female": 0.3, "male": 0.2}}}, {}, True),
        ("none", {"cutoff_by_race": {"Black": 0.3}}, True),
        ("none", {"manual_review": 0.3}, False),
        ({"method": "reweighing", "settings": {"attribute": "race", "groups": 4}}, {}, False),
    ],
)
def test_other_words_for_cutoffs_per_group_need_the_sign_off_too(mitigation, other, needed):
    result = run("model", "register", registration(mitigation, thresholds={"cutoff": 0.2, "other": other}))
    assert ("legal_sign_off" in result.stderr) == needed
    assert result.exit_code == (2 if needed else 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--gain", "1"], "needs both the gain"),
        (["--gain", "1", "--loss", "-2"], "--loss is"),
        (["--per-group", "rase"], 'Did you mean "race"?'),
        (["--margin", "wide"], "should be a number"),
        (["--approve-at-least", "96%"], "should be less than"),
        (["--choose", "40"], "there is no candidate 40"),
        (["--policy", "credit-governance"], "no fairness rule"),
        (["--reweigh", "--per-group", "race"], "takes only"),
        (["-o", "scored.csv"], "would be lost"),
    ],
)
def test_a_mistake_is_named(arguments, said):
    result = run("remediate", saved(portfolio(3000)), *OPTIONS, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"pd": 0.2}, "too few different values"),
        ({"pd": None}, "no application with both a score and a decision"),
        ({"pd": 1e308}, "is not a probability"),
        ({"pd": lambda each: 1 - each["pd"]}, "stated backwards"),
    ],
)
def test_scores_that_cannot_be_searched_are_refused(change, said):
    result = run("remediate", saved(portfolio(3000).assign(**change)), *OPTIONS)
    assert result.exit_code == 2
    assert said in result.stderr


@pytest.mark.parametrize("rows", [1, 2, 12, 150])
def test_a_handful_of_applicants_never_passes(rows):
    result = run("remediate", saved(portfolio().head(rows)), *OPTIONS, "--per-group", "race")
    assert result.exit_code in (0, 2)
    assert not result.stdout.startswith("PASS")


def test_the_python_call_takes_arrays_and_writes_the_same_choice():
    frame = portfolio()
    arrays = {"score": frame["pd"], "good_payer": 1 - frame["default"], "groups": frame[["race", "sex"]]}
    found = fairpolicy.remediate(**arrays, score_means="default", cutoff=0.12)
    found.save_mitigation("python.yaml")
    Path("model.yaml").write_text("name: scorecard\n")
    with pytest.raises(fairpolicy.InputError, match="would be lost"):
        found.save_mitigation("model.yaml")
    remediate(saved(), *OPTIONS, "--cutoff", "0.12", "-o", "command.yaml")
    assert Path("python.yaml").read_text() == Path("command.yaml").read_text()
    assert found.to_frame().loc[1, "cutoff"] == found.candidates[0].cutoff
