"""Trains a model twice, plainly and reweighed, and compares the two on applicants that neither has seen.

It needs scikit-learn, and writes before.json, after.json and trade-off.yaml into the current folder.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio

FEATURES = ["debt_ratio", "history", "area_income"]

# Made-up applicants. The model never sees race, but the income of their area stands in for it.
applicants = pd.DataFrame(generate_portfolio(100_000, seed=3, extra_risk={"Black": 0.7}))
noise = np.random.default_rng(3).normal(0, 8, len(applicants))
applicants["area_income"] = 60 - 25 * (applicants["race"] == "Black") + noise
training, held_out = applicants[:60_000], applicants[60_000:]


def train_and_measure(version, weights=None):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(training[FEATURES], training["default"], logisticregression__sample_weight=weights)
    return fairpolicy.measure(
        score=model.predict_proba(held_out[FEATURES])[:, 1],
        score_means="default",
        cutoff=0.25,
        bad_payer=held_out["default"],
        groups=held_out[["race", "sex"]],
        model="scorecard",
        model_version=version,
    )


before = train_and_measure("1")
after = train_and_measure("2", fairpolicy.reweigh(training["default"], training["race"]))
before.save("before.json")
after.save("after.json")

comparison = fairpolicy.compare(before, after, gain=1000, loss=3000)
comparison.save_mitigation("trade-off.yaml")
print(comparison)
