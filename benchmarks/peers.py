"""What each peer needs for bare estimates on three attributes. Run in the peers' own environment.

python peers.py PEER FILE [RESAMPLES]
"""

import sys
import time

import numpy as np
import pandas as pd

ATTRIBUTES = ["sex", "race", "age"]


def read(path):
    kinds = dict.fromkeys(["sex", "race", "decision"], "category")
    needed = [*ATTRIBUTES, "decision", "default"]
    if path.endswith(".parquet"):
        frame = pd.read_parquet(path, engine="pyarrow", columns=needed, read_dictionary=list(kinds))
    else:
        frame = pd.read_csv(path, usecols=needed, dtype=kinds)
    frame["age"] = pd.cut(frame["age"], [0, 25, 62, 200], right=False, labels=["young", "middle", "old"])
    approved = (frame["decision"] == "approved").to_numpy().astype(int)
    return frame[ATTRIBUTES], 1 - frame["default"].to_numpy(), approved


def fairlearn(groups, good, approved):
    from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

    metrics = {"approved": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    for name in ATTRIBUTES:
        frame = MetricFrame(metrics=metrics, y_true=good, y_pred=approved, sensitive_features=groups[name])
        print(frame.difference(), frame.ratio())


def aif360(groups, good, approved):
    from aif360.datasets import BinaryLabelDataset
    from aif360.metrics import ClassificationMetric

    codes = pd.DataFrame({name: groups[name].cat.codes for name in ATTRIBUTES})
    truth = BinaryLabelDataset(df=codes.assign(good=good), label_names=["good"], protected_attribute_names=ATTRIBUTES)
    predicted = truth.copy()
    predicted.labels = approved.reshape(-1, 1).astype(float)
    for name in ATTRIBUTES:
        for code in range(1, codes[name].max() + 1):
            metric = ClassificationMetric(truth, predicted, [{name: code}], [{name: 0}])
            print(
                metric.disparate_impact(),
                metric.equal_opportunity_difference(),
                metric.false_positive_rate_difference(),
            )


def aequitas(groups, good, approved):
    from aequitas.group import Group

    table, _ = Group().get_crosstabs(groups.astype(object).assign(score=approved, label_value=good))
    print(table[["pprev", "tpr", "fpr"]])


def error_parity(groups, good, approved):
    from error_parity.evaluation import evaluate_fairness

    for name in ATTRIBUTES:
        print(evaluate_fairness(good, approved, groups[name].cat.codes.to_numpy(), return_groupwise_metrics=True))


def error_parity_resamples(groups, good, approved, resamples):
    """Prints the seconds that one resample takes."""
    from error_parity.evaluation import evaluate_predictions_bootstrap

    started = time.perf_counter()
    for name in ATTRIBUTES:
        codes = groups[name].cat.codes.to_numpy()
        evaluate_predictions_bootstrap(good, approved.astype(np.float64), codes, k=resamples, threshold=0.5)
    print((time.perf_counter() - started) / resamples)


if __name__ == "__main__":
    peer, path, *resamples = sys.argv[1:]
    globals()[peer.replace("-", "_")](*read(path), *map(int, resamples))
