"""`alternatives` as it is used. What it finds is held against `check`, scikit-learn and pandas."""

import json
import re
import runpy
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from ledgers import read_ledger
from pages import Read
from proxies import COLUMNS, FEATURES, RATES_ONLY, applicants
from running import ROOT, run, shared
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fairpolicy
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.reports.alternatives import search_section, search_sections
from fairpolicy.reports.render.blocks import Table
from fairpolicy.schemas.records.search import Search

OPTIONS = ["--bad-payer", "default=1", "--group", "race", "--approval-rate", "70%"]
TRAINED = [*OPTIONS, "--feature", ",".join(FEATURES), "--learner", "logistic", "--folds", "2"]
SCORES = ["--score", "risk", "--score-means", "default", "--candidate", "blind"]
people = cache(applicants)


@pytest.fixture(autouse=True)
def _policy():
    Path("rates.yaml").write_text(RATES_ONLY)


def search(frame, **settings):
    usual = {"features": FEATURES, "learner": "logistic", "approval_rate": 0.7, "policy": "rates.yaml", "folds": 2}
    return fairpolicy.alternatives(frame, **COLUMNS | usual | settings)


def with_blind_score(frame):
    return frame.assign(blind=1 / (1 + np.exp(1.7 + 0.9 * frame["history"] - 0.8 * frame["debt"])))


def of_scores(frame, **settings):
    given = {"score": "risk", "score_means": "default", "candidate": "blind", "features": None}
    return search(with_blind_score(frame), **given | settings)


def saved(frame=None, name="rows.csv"):
    with_blind_score(people(6000) if frame is None else frame).to_csv(name, index=False)
    return name


def words(text):
    return " ".join(text.split())


def test_on_taiwan_weights_close_the_gap_for_little_auc():
    features = ["LIMIT_BAL", "EDUCATION", "PAY_0", *(f"PAY_{month}" for month in range(2, 7))]
    features += [f"{kind}_AMT{month}" for kind in ("BILL", "PAY") for month in range(1, 7)]
    columns = {"bad_payer": "default payment next month=1", "groups": "AGE:25", "approval_rate": 0.73}
    data = shared("data/taiwan_two_headers.xlsx")
    found = fairpolicy.alternatives(data, **columns, features=features, method="reweighing", folds=3)
    assert (found.focus.rule, found.baseline.outcome) == ("equal-opportunity", "fail")
    assert (found.baseline.gap, found.baseline.auc) == (pytest.approx(0.079, abs=0.01), pytest.approx(0.784, abs=0.004))
    assert any(each.gap <= 0.05 and found.baseline.auc - each.auc <= 0.004 for each in found.candidates)


def test_dropping_a_planted_proxy_mends_the_gap_and_the_fitted_model_does_without_it():
    frame, new = people(20_000, direct=0.7), people(100_000, 1, direct=0.7)
    found = search(frame, method="drop-features")
    chosen = found.trial(found.chosen)
    assert (found.baseline.outcome, chosen.safe, chosen.settings) == ("fail", True, {"without": ["area"]})
    assert (chosen.uses_attribute, chosen.on_frontier) == (False, True)
    assert chosen.intervals["gap"][1] < 0
    approved = pd.Series(found.fit().predict_proba(new[["history", "debt", "noise"]])[:, 1] <= chosen.cutoff)
    assert approved.mean() == pytest.approx(0.7, abs=0.01)
    gap = np.ptp(approved[new["default"] == 0].groupby(new["race"]).mean())
    assert chosen.gap == pytest.approx(gap, abs=0.015)
    assert gap < 0.05


def test_where_nothing_can_mend_the_gap_it_says_so_and_the_search_is_kept():
    data = saved(people(6000, direct=0.0, through_history=1.5, proxy=0.0))
    result = run("alternatives", data, *TRAINED, "--mitigation", "choice.yaml")
    assert result.exit_code == 0
    assert re.match(r"FAIL Of \d+ alternatives, none meets credit-fairness", words(result.stdout))
    assert max(map(len, result.stdout.splitlines())) <= 80
    written = yaml.safe_load(Path("choice.yaml").read_text())["mitigation"]
    assert (written["method"], "none passed" in written["reason"]) == ("none", True)
    assert len(written["trade_off"]["search"]["trials"]) > 5


def test_a_fix_for_one_attribute_that_harms_another_does_not_pass():
    frame = people(20_000, direct=0.5)
    frame = frame.assign(other=with_blind_score(frame)["blind"] * np.where(frame["sex"] == "f", 1, 0.5))
    found = of_scores(frame, candidate="blind,other", groups=["race", "sex"])
    blind, other = found.candidates
    assert (blind.outcome, other.outcome, other.gap < 0.05) == ("pass", "fail", True)
    assert {each.attribute for each in other.unmet} == {"sex"}


def test_a_model_that_is_safe_because_it_hardly_ranks_is_not_chosen():
    frame = with_blind_score(people(20_000, direct=0.7))
    frame = frame.assign(close=0.37 * frame["risk"] + 0.63 * frame["blind"], poor=1 / (1 + np.exp(-frame["debt"])))
    found = of_scores(frame, candidate="close,poor")
    assert (found.cheapest, found.safe, found.chosen) == (1, 2, 1)


def with_weights(frame):
    return frame.assign(w=np.random.default_rng(0).choice([1, 2.5, 8], len(frame))), {"weight": "w"}


def with_probabilities(frame):
    b = np.where(frame["race"] == "B", 0.9, 0.05)
    return frame.assign(b=b, a=1 - b), {"groups": ["sex"], "group_probabilities": ["bisg=a,b"]}


def with_segments_and_unknowns(frame):
    frame = frame.assign(
        race=frame["race"].mask(frame["id"] % 9 == 0), product=np.where(frame["id"] % 3, "card", "car")
    )
    return frame, {"groups": ["race", "race+sex"], "by": "product"}


def with_prices(frame):
    return frame.assign(rate=5 + 20 * frame["risk"], line=1000 * (frame["id"] % 7)), {"price": "rate", "amount": "line"}


def with_unbooked_loans(frame):
    is_booked = frame["id"] % 4 > 0
    return frame.assign(booked=is_booked, default=frame["default"].where(is_booked)), {"booked": "booked=true"}


@pytest.mark.parametrize(
    "change", [with_weights, with_probabilities, with_segments_and_unknowns, with_prices, with_unbooked_loans]
)
def test_each_candidate_is_judged_as_check_judges_its_scores(change):
    frame, more = change(with_blind_score(people(6000)))
    found = of_scores(frame, **more, policy="credit-fairness")
    for trial in found.trials:
        own = {"score": trial.settings["column"], "score_means": "default", "cutoff": trial.cutoff}
        evidence = fairpolicy.measure(frame, **COLUMNS | more, **own)
        verdict = fairpolicy.check(evidence, "credit-fairness", record=False)
        assert (trial.outcome, trial.results) == (verdict.outcome, verdict.results)
        assert trial.approval_rate == pytest.approx(evidence.overall.metrics["approval_rate"].value)
        assert trial.approval_rate == pytest.approx(0.7, abs=0.001)
    weighted = search(frame, **more, method="reweighing")
    assert min(each.gap for each in weighted.candidates) < weighted.baseline.gap / 2


def test_the_approval_rate_is_that_of_the_recorded_decisions_whose_overrides_no_candidate_inherits():
    frame = people(6000).assign(ok=lambda each: (each["risk"] < 0.2) | (each["id"] % 9 == 0))
    found = of_scores(frame, approved="ok=true", cutoff=0.2, approval_rate=None, policy="credit-fairness")
    assert [each.approval_rate for each in found.trials] == [pytest.approx(frame["ok"].mean())] * 2
    assert "overrides" not in [result.rule for each in found.trials for result in each.results]


def test_the_price_and_who_gains_and_loses_are_those_of_the_decisions():
    frame = with_blind_score(people(6000))
    found = of_scores(frame, gain=1, loss=3, trained_with_attribute="blind")
    [trial], good = found.candidates, frame["default"] == 0
    before, after = frame["risk"] <= found.baseline.cutoff, frame["blind"] <= trial.cutoff
    assert trial.auc == pytest.approx(roc_auc_score(frame["default"], frame["blind"]), abs=1e-4)
    assert trial.profit == pytest.approx((after * np.where(good, 1, -3)).mean())
    assert trial.bad_rate == pytest.approx((~good[after]).mean())
    for move in trial.moves:
        own = frame["race"] == move.group
        assert (move.gain, move.lose) == ((own & after & ~before).sum(), (own & before & ~after).sum())
    assert (found.baseline.uses_attribute, trial.uses_attribute, len(trial.moves)) == (None, True, 2)


def test_scores_are_out_of_fold_and_do_not_depend_on_the_order_of_the_rows():
    frame = people(3000)
    found = search(frame, learner=DecisionTreeClassifier(), method="seed", confirm_direction=True)
    assert found.baseline.auc < 0.7 < roc_auc_score(frame["default"], found.fit(0).predict(frame[FEATURES])) == 1
    one, other = (search(each, method="reweighing").to_frame() for each in (frame, frame[::-1]))
    pd.testing.assert_frame_equal(one, other)


def test_at_power_one_the_weights_are_those_of_reweigh(monkeypatch):
    monkeypatch.setattr("fairpolicy.analysis.alternatives.weights._FIRST", 1.0)
    frame = people(3000)
    found = search(frame, learner=LogisticRegression(), method="reweighing")
    weights = fairpolicy.reweigh(frame["default"], frame["race"])
    by_hand = LogisticRegression().fit(frame[FEATURES], frame["default"], sample_weight=weights)
    assert found.fit(1).coef_ == pytest.approx(by_hand.coef_)
    assert found.trial(1).uses_attribute


def test_a_users_pipeline_gets_its_own_columns_and_never_an_attribute():
    frame = people(4000, direct=0.6).assign(owner=lambda each: each["id"] % 2 == 0).set_axis(range(4000, 0, -1))
    steps = make_column_transformer((StandardScaler(), FEATURES), (OneHotEncoder(), ["owner"]))
    pipeline = make_pipeline(steps, LogisticRegression())
    grid = {"logisticregression__C": [0.001, -1]}
    found = search(frame, learner=pipeline, features=[*FEATURES, "owner"], grid=grid, where="sex=f")
    assert {"reweighing", "drop-features", "hyperparameters"} <= {each.method for each in found.candidates}
    assert "not-trained" in [each.code for each in found.caveats]
    assert list(found.fit(0).feature_names_in_) == [*FEATURES, "owner"]
    women = frame[frame["sex"] == "f"]
    assert found.fit(0).predict_proba(frame) == pytest.approx(
        pipeline.fit(women, women["default"]).predict_proba(frame)
    )


def test_learners_without_weights_or_probabilities_are_searched_as_far_as_they_go():
    neighbours = search(people(2000), learner=KNeighborsClassifier(50))
    assert "takes-no-weights" in [each.code for each in neighbours.caveats]
    assert {each.method for each in neighbours.candidates} == {"drop-features"}
    ridge = search(people(2000), learner=RidgeClassifier(), method="seed")
    assert (ridge.baseline.score_means, ridge.baseline.auc > 0.7) == ("risk", True)


@pytest.mark.parametrize("learner", ["boosting", "logistic"])
def test_our_learners_take_labels_and_blanks_however_they_are_written(learner):
    frame = people(3000).assign(**{"debt [%]": lambda each: each["debt"].mask(each["id"] % 10 == 0)})
    frame["owns"] = frame["history"] > 0
    found = search(frame, learner=learner, features=["owns", "debt [%]", "area"], method=["monotone"])
    assert [each.method for each in found.candidates] == ["monotone"] * (learner == "boosting")
    model = found.fit(len(found.candidates))
    risks = model.predict_proba(frame)[:, 1]
    assert risks[frame["owns"]].mean() < risks[~frame["owns"]].mean() / 2
    assert model.predict_proba(frame.assign(owns=frame["owns"].map({True: "TRUE ", False: "false"})))[
        :, 1
    ] == pytest.approx(risks)


def test_a_search_that_is_stopped_gives_its_results_so_far():
    shares = []
    stopped = search(people(3000), progress=shares.append, stop=lambda: len(shares) >= 3)
    assert (stopped.stopped, len(stopped.trials), shares) == ("interrupted", 3, sorted(shares))

    def interrupt(share):
        shares.append(share)
        if len(shares) == 5:
            raise KeyboardInterrupt

    assert len(search(people(3000), progress=interrupt).trials) == 2
    spent = search(people(3000), budget=1e-6)
    assert (spent.stopped, spent.candidates) == ("budget", [])
    assert "ran out of its budget" in spent.notes[0]


def test_columns_of_scores_need_no_extra_and_training_names_it():
    hidden = "import sys; sys.modules.update(sklearn=None, lightgbm=None); from fairpolicy.cli.main import main; main()"
    start = [sys.executable, "-c", hidden, "alternatives", saved()]
    done = subprocess.run([*start, *OPTIONS, *SCORES, "-o", "page.html"], capture_output=True, text=True)
    assert (done.returncode, "score blind" in done.stdout) == (0, True)
    refused = subprocess.run([*start, *TRAINED], capture_output=True, text=True)
    assert (refused.returncode, "fairpolicy[alternatives]" in refused.stderr) == (2, True)


def test_the_held_out_side_is_refused():
    assert run("split", saved(), "--id", "id", *OPTIONS[:4], "-o", "split").exit_code == 0
    training, held_out = (pd.read_csv(f"split/{side}.csv") for side in ("training", "held-out"))
    saved(held_out.assign(more=1), "rescored.csv")
    saved(pd.concat([held_out, training]), "both.csv")
    saved(pd.concat([held_out[:10], training[10:]]), "mixed.csv")

    def outcome(data, *more):
        result = run("alternatives", data, *OPTIONS, *SCORES, *more, "--format", "json")
        return json.loads(result.stdout)["split"] is not None if result.exit_code == 0 else "refused"

    files = ["split/training.csv", "split/held-out.csv", "rescored.csv", "rows.csv", "both.csv", "mixed.csv"]
    assert [outcome(each, "--split", "split") for each in files] == [True, *["refused"] * 5]
    assert [outcome(each) for each in files] == [True, *["refused"] * 4, False]
    assert outcome(saved(training.drop(columns="id"), "no-ids.csv")) is False


def test_training_rows_need_not_have_the_score_that_the_configuration_names():
    Path("fairpolicy.yaml").write_text(
        "columns: {score: pd, score_means: default, cutoff: 0.2, approved: ok=1, unknown: pd=9}"
    )
    found = json.loads(run("alternatives", saved(), *TRAINED, "--method", "seed", "--format", "json").stdout)
    assert found["baseline"]["method"] == "unchanged"
    assert 'no column "pd"' in run("alternatives", "rows.csv", *TRAINED, "--score", "pd").stderr


def test_the_whole_search_goes_with_the_version():
    version = ["--model", "m", "--model-version", "2", "--mitigation", "choice.yaml", "--policy", "rates.yaml"]
    result = run("alternatives", saved(people(8000, direct=0.6)), *TRAINED, *version, "--format", "json")
    found = json.loads(result.stdout)
    chosen = found["candidates"][found["chosen"] - 1]
    Path("model.yaml").write_text(
        f"{{name: m, version: 2, owner: Head of Credit Risk, features: [x], thresholds: {{cutoff: {chosen['cutoff']}}},"
        " protected_attributes: [race], mitigation: choice.yaml,"
        f" hashes: {{artefact: {'a' * 64}, code: abc, training_data: {'b' * 64}}}}}"
    )
    assert run("model", "register", "model.yaml").exit_code == 0
    with read_ledger() as ledger:
        dossier = read_dossier(ledger, "m", "2")
        mitigation = dossier.mitigation
        recorded = ledger.parsed(ledger.record(found["record"]), "search.json", Search)
    assert (mitigation.method, dossier.searches) == (chosen["method"], [recorded])
    assert [each.outcome for each in recorded.trials[1:]] == [each["outcome"] for each in found["candidates"]]
    assert {"pass", "fail"} == {each.outcome for each in recorded.trials[1:]}
    registered, alone = (
        [block for block in search_section(each) if isinstance(block, Table)]
        for each in (mitigation.trade_off.search, recorded)
    )
    assert registered == alone
    assert len(alone[0].rows) == len(recorded.trials)
    assert run("ledger", "export", "--model", "m", "-o", "m.zip").exit_code == 0
    assert any(b'"trials"' in zipfile.ZipFile("m.zip").read(name) for name in zipfile.ZipFile("m.zip").namelist())


def test_no_narrower_search_sees_a_registered_attribute_or_hides_another_search():
    frame = people(3000).assign(tribe=lambda each: each["race"])
    version = {"model": "m", "model_version": "2", "method": "drop-features"}
    first = search(frame, groups="tribe", mitigation="choice.yaml", method="drop-features")
    Path("model.yaml").write_text(
        "{name: m, version: 2, owner: Head of Credit Risk, features: [x], thresholds: {cutoff: 0.2},"
        " protected_attributes: [tribe], mitigation: choice.yaml,"
        f" hashes: {{artefact: {'a' * 64}, code: abc, training_data: {'b' * 64}}}}}"
    )
    assert run("model", "register", "model.yaml").exit_code == 0
    for number in ("2", "3"):
        with pytest.raises(fairpolicy.InputError, match="a protected attribute, which no candidate may see"):
            search(frame, groups="sex", features=["debt", "tribe"], **version | {"model_version": number})
    second = search(frame, groups="sex", features=["debt", "area"], **version)
    assert {each.attribute for each in second.baseline.results} == {"tribe", "sex"}
    with read_ledger() as ledger:
        searches = read_dossier(ledger, "m", "2").searches
    assert [each.features for each in searches] == [first.features, second.features]
    tables = [it for it in search_sections(searches) if isinstance(it, Table) and "tried" in it.caption]
    assert [len(each.rows) for each in tables] == [len(first.trials), len(second.trials)]


def test_configured_attributes_and_prohibited_names_are_no_features():
    frame = people(3000).assign(tribe=1, is_female=1, age=30, account_age=lambda each: each["noise"])
    Path("fairpolicy.yaml").write_text("columns: {groups: [race, tribe]}")
    for name, said in (("tribe", "a protected attribute"), ("is_female", "no-prohibited-inputs"), ("age", "sign-off")):
        with pytest.raises(fairpolicy.InputError, match=said):
            fairpolicy.Project().alternatives(frame, **COLUMNS, features=["debt", name], approval_rate=0.7)
    assert search(frame, features=["debt", "account_age"], method="seed").features == ["debt", "account_age"]


def test_a_score_that_passes_by_approving_more_is_not_offered():
    frame = people(6000, direct=0.7)
    frame = frame.assign(coarse=np.where(frame["risk"] > frame["risk"].quantile(0.97), 0.7, 0.2))
    found = of_scores(frame, candidate="coarse", output="page.html")
    [trial] = found.candidates
    assert (trial.outcome, trial.off_rate, trial.safe, trial.on_frontier) == ("pass", True, False, False)
    assert (found.cheapest, found.safe, found.chosen, found.outcome) == (None, None, 0, "fail")
    assert "approves 97.0%" in Read(Path("page.html")).text
    alone = of_scores(frame, score="coarse", candidate="coarse")
    assert (alone.cheapest, alone.outcome) == (None, "inconclusive")


def of_the_approved(frame):
    frame = with_blind_score(frame).assign(ok=frame["risk"] < frame["risk"].quantile(0.7))
    return frame.assign(default=frame["default"].where(frame["ok"]))


@pytest.mark.parametrize("decisions", [{"approved": "ok=true", "approval_rate": None}, {}])
def test_a_candidate_that_approves_applicants_with_no_outcome_has_no_bad_rate(decisions):
    frame = of_the_approved(people(6000))
    found = of_scores(frame, **decisions)
    assert found.baseline.bad_rate == pytest.approx(frame["default"].mean())
    assert (found.trial(1).bad_rate, "bad_rate" in found.trial(1).intervals) == (None, False)


@pytest.mark.parametrize("declined", [np.nan, 1])
def test_compare_gives_a_bad_rate_only_for_loans_that_were_made(declined):
    frame = of_the_approved(people(6000)).fillna({"default": declined})
    present = {"score": "risk", "score_means": "default", "approved": "ok=true"}
    other, stricter = (
        next(it for it in each.utility if it.metric == "bad_rate_among_approved")
        for each in fairpolicy.compare_scores(frame, candidate=["blind", "risk:0.1"], **COLUMNS, **present)
    )
    assert (other.after, other.change) == (None, None)
    assert stricter.after.value == pytest.approx(frame["default"][frame["risk"] <= 0.1].mean())


def test_weights_that_widen_the_gap_are_reversed():
    # Only the best of group B were lent to, so among those with an outcome it repays more often.
    frame = people(20_000, direct=0, through_history=0.5)
    frame["default"] = frame["default"].mask((frame["race"] == "B") & (frame["risk"] > 0.15))
    found = search(frame, method="reweighing")
    strengths = [each.settings["strength"] for each in found.candidates]
    assert (strengths[0] > 0, max(strengths[1:]) < 0) == (True, True)
    assert min(each.gap for each in found.candidates) < found.baseline.gap < found.trial(1).gap


def test_a_tiny_group_does_not_move_the_gap_and_its_counts_are_not_stored():
    frame = with_blind_score(people(6000))
    tiny = frame[frame["default"] == 0].nlargest(4, "blind").index
    frame.loc[tiny, "race"] = "Tiny"
    found = of_scores(frame, mitigation="choice.yaml", model="m", model_version="1")
    for trial in found.trials:
        large = frame.drop(tiny).query("default == 0")
        rates = (large[trial.settings["column"]] <= trial.cutoff).groupby(large["race"]).mean()
        assert (found.focus.rule, trial.gap) == ("equal-opportunity", pytest.approx(np.ptp(rates)))
    without = of_scores(frame.drop(tiny)).trial(1)
    assert found.trial(1).intervals["gap"] == pytest.approx(without.intervals["gap"], abs=0.01)
    assert "Tiny" not in Path("choice.yaml").read_text()
    with read_ledger() as ledger:
        [stored] = json.loads(ledger.file(ledger.record(found.record), "alternatives.json"))["candidates"]
    assert [(each["group"], each["gain"] % 10) for each in stored["moves"]] == [("A", 0), ("B", 0)]


def test_a_refitted_tree_gets_a_cutoff_of_its_own():
    frame, new = people(6000), people(6000, 1)
    found = search(frame, learner=DecisionTreeClassifier(max_depth=7, min_samples_leaf=30), method="seed")
    model = found.fit(0)
    for rows, cutoff in ((frame, found.cutoff_for(model)), (new, found.cutoff_for(model, new))):
        risks = model.predict_proba(rows[FEATURES])[:, 1]
        assert (risks <= cutoff.value).mean() == pytest.approx(cutoff.approval_rate)
        assert abs(cutoff.approval_rate - 0.7) == pytest.approx(
            min(abs((risks <= it).mean() - 0.7) for it in set(risks))
        )


class Unweighable(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        if sample_weight is not None or self.C == 2:
            raise RuntimeError
        return super().fit(X, y)


def test_a_late_error_does_not_lose_the_search():
    found = search(people(3000), learner=Unweighable(), grid={"C": [2, 3]}, method=["reweighing", "hyperparameters"])
    assert [each.settings for each in found.candidates] == [{"C": 3}]
    assert [each.code for each in found.caveats].count("not-trained") == 2
    search(people(3000), budget=1e-6, choose=3, mitigation="stopped.yaml")
    assert "Number 3 was asked for but not tried" in words(Path("stopped.yaml").read_text())
    with pytest.raises(fairpolicy.InputError, match="there is no candidate 9"):
        of_scores(people(3000), choose=9, mitigation="kept.yaml")
    assert Path("kept.yaml").exists()


def test_repeated_applicants_share_a_fold_and_common_kinds_do_not():
    thrice = pd.concat([people(1500).drop(columns="id")] * 3)
    assert search(thrice, learner=DecisionTreeClassifier(), method="seed", confirm_direction=True).baseline.auc < 0.7
    coarse = people(3000).assign(band=lambda each: each["history"].round().clip(-1, 1).astype(str))
    assert search(coarse, features="band", method="seed").baseline.auc > 0.62


def test_remediate_says_of_missing_outcomes_what_check_says():
    frame = of_the_approved(
        people(12_000, direct=0.0).assign(risk=lambda it: (it["risk"] + 0.12 * (it["race"] == "B")).clip(0, 1))
    )
    columns = COLUMNS | {"score": "risk", "score_means": "default"}
    remedies = fairpolicy.remediate(frame, **columns, approved="ok=true")
    assert remedies.present.outcome == "fail"
    for each in remedies.candidates:
        verdict = fairpolicy.check(
            fairpolicy.measure(frame, **columns, cutoff=each.cutoff), "credit-fairness", record=False
        )
        assert {it.key: it.outcome for it in each.results} == {it.key: it.outcome for it in verdict.results}
        assert each.outcome == "inconclusive"


def test_remediate_sees_declines_coded_as_defaults_in_points():
    frame = of_the_approved(people(12_000)).fillna({"default": 1}).assign(points=lambda it: 800 - 400 * it["risk"])
    columns = COLUMNS | {"score": "points", "score_means": "points", "cutoff": 760}
    remedies = fairpolicy.remediate(frame, **columns, policy="rates.yaml")
    for each in remedies.candidates:
        assert (each.bad_rate, {it.rule: it.outcome for it in each.results}["equal-opportunity"]) == (
            None,
            "inconclusive",
        )


def test_the_example_finds_its_proxy_and_the_held_out_side_confirms_the_choice():
    left = runpy.run_path(str(ROOT / "examples/retraining/search.py"))
    found = left["found"]
    assert (found.baseline.outcome, found.trial(found.chosen).label) == ("fail", "without area_income")
    assert (left["verdict"].outcome, found.split) == ("pass", left["evidence"].data.held_out_of)


def test_the_page_hides_small_groups_and_keeps_names_as_text():
    frame = with_blind_score(people(6000)).assign(**{"<b>new</b>": lambda each: each["blind"]})
    frame.loc[frame["risk"].nlargest(400).index[::60], "race"] = "Tiny"
    found = of_scores(frame, candidate="<b>new</b>", output="page.html", choose=1)
    text = Read(Path("page.html")).text
    assert "Tiny" in found.baseline.results[0].groups
    assert "Tiny" not in Path("page.html").read_text()
    assert "The gap against the AUC" in text
    of_scores(frame[frame["race"] != "B"], candidate="<b>new</b>", output="alone.html")
    assert "is not shown: it may rest on fewer than 10 people" in Read(Path("alone.html")).text
    assert "<b>new</b>" in text
    assert "<b>new" not in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([*TRAINED, "--feature", "RACE"], "a protected attribute, which no candidate may see"),
        ([*TRAINED, "--feature", "default"], "the outcome"),
        ([*TRAINED, "--feature", "id", "--id", "id"], "the applicant's id"),
        ([*TRAINED, "--feature", "dept"], 'Did you mean "debt"?'),
        ([*TRAINED, "--learner", "model.pkl"], "--learner cannot be"),
        ([*TRAINED, "--method", "reweighting"], "reweighing"),
        ([*TRAINED, "--count", "id"], "cannot be used"),
        ([*TRAINED, "--model", "m"], "go together"),
        ([*TRAINED, "-o", "choice.yaml"], "--mitigation"),
        ([*TRAINED, "--mitigation", "rates.yaml"], "would be lost"),
        ([*TRAINED, "--where", "id=1,2,3"], "limit"),
        ([*TRAINED, "--approval-rate", "73"], "--approval-rate"),
        ([*TRAINED, "--policy", "credit-governance"], "no fairness rule"),
        (OPTIONS, "name the model's inputs"),
        ([*OPTIONS[:4], *SCORES], "say how many to approve"),
        ([*OPTIONS[2:], *SCORES], "needs the outcome"),
        ([*TRAINED, "--candidate", "blind"], "say what the score"),
        ([*OPTIONS, *SCORES, "--candidate", "blind:0.3"], "takes no cut-off"),
        ([*OPTIONS, *SCORES, "--candidate", "blind:repay"], "stated backwards"),
        ([*OPTIONS, *SCORES, "--candidate", "debt"], 'column "debt"'),
        ([*OPTIONS, *SCORES, "--trained-with-attribute", "blnd"], 'Did you mean "blind"?'),
        ([*OPTIONS, *SCORES, "--choose", "9"], "there is no candidate 9"),
    ],
)
def test_a_mistake_is_named(arguments, said):
    result = run("alternatives", saved(), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
