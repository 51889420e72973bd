import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, true_positive_rate_difference
from proxies import FEATURES, applicants
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import fairpolicy

FRAME = applicants(6000, direct=0.6).sample(frac=1, random_state=0)
X, Y = FRAME[FEATURES], FRAME["default"]


@pytest.mark.parametrize("how", [{}, {"cutoff": 0.2}, {"approval_rate": 0.6}])
def test_the_score_is_the_room_left_in_the_tightest_limit(how):
    labels = Y.map({0: "repaid", 1: "lost"})
    model, rules = LogisticRegression().fit(X, labels), ["demographic-parity", "equal-opportunity"]
    risks = model.predict_proba(X[:2000])[:, 0]
    approved = risks <= (np.sort(risks)[1199] if "approval_rate" in how else how.get("cutoff", 0.5))
    gaps = [
        gap(1 - Y[:2000], approved, sensitive_features=FRAME[name][:2000]) / limit
        for gap, limit in ((demographic_parity_difference, 0.1), (true_positive_rate_difference, 0.05))
        for name in ("race", "sex")
    ]
    scorer = pickle.loads(pickle.dumps(fairpolicy.scorer(FRAME[["race", "sex"]], bad_payer="lost", rules=rules, **how)))
    assert scorer(model, X[:2000], labels[:2000]) == pytest.approx(1 - max(gaps))


def test_tied_scores_are_split_so_that_no_model_gains_by_approving_more():
    model = DecisionTreeClassifier(max_depth=1).fit(X[["area"]], Y)
    risks = pd.Series(model.predict_proba(X[["area"]])[:, 1], X.index)
    is_best = risks == risks.min()
    chance = is_best + ~is_best * (0.95 - is_best.mean()) / (~is_best).mean()
    scorer = fairpolicy.scorer(FRAME["race"], bad_payer=1, approval_rate=0.95, rules="demographic-parity")
    assert scorer(model, X[["area"]], Y) == pytest.approx(
        1 - np.ptp(chance.groupby(FRAME["race"]).mean()) / 0.1, abs=1e-4
    )


def test_a_grid_search_picks_the_model_without_the_proxy():
    choices = [make_column_transformer(("passthrough", each)) for each in (FEATURES, ["history", "debt"])]
    scoring = {"auc": "roc_auc", "fairness": fairpolicy.scorer(FRAME["race"], bad_payer=1, approval_rate=0.7)}
    pipeline = make_pipeline(choices[0], LogisticRegression())
    grid = GridSearchCV(pipeline, {"columntransformer": choices}, scoring=scoring, refit="fairness", cv=2).fit(X, Y)
    with_proxy, without = grid.cv_results_["mean_test_fairness"]
    assert (grid.best_index_, with_proxy < 0 < without) == (1, True)


def test_what_cannot_be_scored_is_an_error_and_no_good_score():
    model = LogisticRegression().fit(X, Y)
    for call, said in (
        (lambda: fairpolicy.scorer(FRAME["race"].to_numpy(), bad_payer=1), "pandas Series"),
        (lambda: fairpolicy.scorer(FRAME["race"], bad_payer=1, rules="four-fiths"), "four-fifths"),
        (lambda: fairpolicy.scorer(FRAME["race"], bad_payer="yes")(model, X, Y), "one of the two values"),
        (lambda: fairpolicy.scorer(FRAME["race"][:10], bad_payer=1)(model, X, Y), "index of the groups"),
        (lambda: fairpolicy.scorer(FRAME["race"].str[:0] + "A", bad_payer=1)(model, X, Y), "cannot be scored"),
    ):
        with pytest.raises(fairpolicy.InputError, match=said):
            call()
