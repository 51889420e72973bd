"""Searches for a fairer model on the training side of a split, and confirms the choice on the held-out side.

It needs fairpolicy[alternatives]. It writes split/, search.html, choice.yaml and a ledger into the current folder.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairpolicy
from fairpolicy.demo_data import generate_portfolio

FEATURES = ["debt_ratio", "history", "area_income"]
COLUMNS = {"bad_payer": "default=1", "groups": ["race", "sex"]}

# Made-up applicants, of whom few default. The model never sees race, but the income of their area stands in for it.
applicants = pd.DataFrame(generate_portfolio(150_000, seed=3)).drop(columns="decision")
random, is_black = np.random.default_rng(3), applicants["race"] == "Black"
applicants["area_income"] = 60 - 25 * is_black + random.normal(0, 8, len(applicants))
applicants["default"] = (random.random(len(applicants)) < applicants.pop("pd") * np.where(is_black, 0.2, 0.14)) * 1

project = fairpolicy.Project()
project.split(applicants, id="id", output="split", **COLUMNS)
training, held_out = pd.read_csv("split/training.csv"), pd.read_csv("split/held-out.csv")

found = project.alternatives(
    training,
    split="split",
    features=FEATURES,
    learner=make_pipeline(StandardScaler(), LogisticRegression()),
    method=["drop-features"],
    approval_rate=0.7,
    output="search.html",
    mitigation="choice.yaml",
    **COLUMNS,
)
print(found)

model = found.fit()
scored = held_out.assign(pd=model.predict_proba(held_out[FEATURES])[:, 1])
cutoff = found.cutoff_for(model).value
evidence = project.measure(scored, split="split", score="pd", score_means="default", cutoff=cutoff, **COLUMNS)
verdict = project.check(evidence, "credit-fairness", record=False)
print(verdict)
