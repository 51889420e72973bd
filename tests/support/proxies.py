"""Made-up applicants for the search for a fairer model."""

import numpy as np
import pandas as pd

FEATURES = ["history", "debt", "area", "noise"]
COLUMNS = {"bad_payer": "default=1", "groups": "race"}


def applicants(rows, seed=0, *, direct=0.35, through_history=0.0, proxy=2.5, share=0.3, odds=1.8):
    """Group B has `direct` more log-odds of default, which a model can see only through `area`: the planted proxy.

    `through_history` is extra risk that lies in a feature which any model needs. `odds` are the
    log-odds that the usual applicant repays.
    """
    generator = np.random.default_rng(seed)
    is_b = generator.random(rows) < share
    history, debt, area, noise = generator.standard_normal((4, rows))
    history -= through_history * is_b
    risk = 1 / (1 + np.exp(odds + 0.9 * history - 0.8 * debt - direct * is_b))
    features = {"history": history, "debt": debt, "area": area + proxy * is_b, "noise": noise}
    return pd.DataFrame(
        {"id": np.arange(rows), "race": np.where(is_b, "B", "A"), "sex": generator.choice(["f", "m"], rows)}
        | {name: values.round(3) for name, values in features.items()}
        | {"risk": risk, "default": (generator.random(rows) < risk).astype(int)}
    )


RATES_ONLY = """\
policy: rates
rules:
  - {id: four-fifths, metric: disparate_impact_ratio, at_least: 0.8}
  - {id: demographic-parity, metric: demographic_parity_difference, at_most: 0.1}
  - {id: equal-opportunity, metric: equal_opportunity_difference, at_most: 0.05}
"""
