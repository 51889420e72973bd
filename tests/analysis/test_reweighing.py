import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from running import run

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio


@pytest.fixture(scope="module")
def training():
    portfolio = generate_portfolio(5000, seed=4, extra_risk={"Black": 0.8})
    return pd.DataFrame(portfolio).drop(columns=["pd", "decision"])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_weights_equal_those_of_aif360(training, weighted):
    from aif360.algorithms.preprocessing.reweighing import Reweighing
    from aif360.datasets import BinaryLabelDataset

    own = 1.0 + weighted * (training["id"] % 5)
    frame = pd.DataFrame({"black": (training["race"] == "Black") * 1, "good": 1 - training["default"], "w": own})
    data = BinaryLabelDataset(
        df=frame, label_names=["good"], protected_attribute_names=["black"], instance_weights_name="w"
    )
    expected = Reweighing([{"black": 1}], [{"black": 0}]).fit_transform(data).instance_weights
    assert fairpolicy.reweigh(frame["good"], frame["black"], weight=own if weighted else None) == pytest.approx(
        expected
    )

    frame.to_csv("train.csv", index=False)
    options = ["--good-payer", "good=1", "--group", "black", "--weight", "w", "--format", "json"]
    table = json.loads(run("remediate", "train.csv", "--reweigh", *options).stdout)["weights"]
    factors = {(int(each["group"]), int(each["outcome"] == "good")): each["weight"] for each in table}
    assert [factors[black, good] * w for black, good, w in frame.itertuples(index=False)] == pytest.approx(expected)


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_under_the_weights_every_group_repays_alike(seed, groups):
    generator = np.random.default_rng(seed)
    group = generator.integers(groups, size=1000)
    good = generator.random(1000) < generator.uniform(0.3, 0.8, groups)[group]
    weights = fairpolicy.reweigh(good, group)
    assert np.bincount(group, weights * good) / np.bincount(group, weights) == pytest.approx([good.mean()] * groups)
    assert weights.sum() == pytest.approx(1000)


def test_the_table_and_the_python_call_agree_on_bands_crossings_and_unknown_groups(training):
    frame = training.assign(sex=training["sex"].mask(training["id"] % 10 == 0, "n/k"))
    frame.loc[:99, "sex"] = frame["sex"].str.upper()
    frame.to_csv("train.csv", index=False)
    options = ["--bad-payer", "default=1", "--group", "sex", "--group", "age:40", "--unknown", "sex=n/k"]
    result = run("remediate", "train.csv", "--reweigh", *options, "-o", "mitigation.yaml")
    assert "500 applicants, who keep a weight of 1" in " ".join(result.stdout.split())
    table = yaml.safe_load(Path("mitigation.yaml").read_text())["mitigation"]["settings"]["weights"]
    names = frame["sex"].str.lower() + np.where(frame["age"] < 40, " + under 40", " + 40 and over")
    expected = [
        table.get(name, {}).get("bad" if bad else "good", 1) for name, bad in zip(names, frame["default"], strict=True)
    ]
    groups = {"sex": frame["sex"], "age:40": frame["age"]}
    assert fairpolicy.reweigh(frame["default"], groups, unknown="sex=n/k") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "groups", "said"),
    [
        ([1, 1, 1, 1], list("aabb"), "exactly two"),
        ([1, 0, None, 1], list("aabb"), "no blanks"),
        ([1, 0, 1], list("aabb"), "differ in length"),
        ([1, 0, 1, 0], list("aaaa"), "at least two groups"),
        ([1, 0, 1, 0], {"age:30": [20, "old", 40, 50]}, "is not a number"),
    ],
)
def test_unusable_arrays_are_refused(y, groups, said):
    with pytest.raises(fairpolicy.InputError, match=said):
        fairpolicy.reweigh(y, groups)


def test_a_mistake_in_the_outcome_is_told_in_its_own_words(training):
    training.to_csv("train.csv", index=False)
    result = run("remediate", "train.csv", "--reweigh", "--good-payer", "default=paid", "--group", "sex")
    assert result.exit_code == 2
    assert "--good-payer names" in result.stderr
    assert "--approved" not in result.stderr


def test_what_is_left_out_is_said_and_moves_no_weight():
    header, rows = "sex,default,product", [f"{'fm'[n % 2]},{int(n % 7 < 1 + n % 2)},card" for n in range(140)]
    Path("clean.csv").write_text("\n".join([header, *rows, ""]))
    lines = [header, *rows[:50], header, ",,", "", *rows[50:], "f,1,loan", "", "Exported on Monday", ""]
    Path("messy.csv").write_text("\n".join(lines))
    columns = {"good_payer": "default=0", "groups": "sex"}
    clean = fairpolicy.Project().training_weights("clean.csv", **columns)
    messy = fairpolicy.Project().training_weights("messy.csv", where="product=card", **columns)
    assert (messy.weights, clean.notes) == (clean.weights, [])
    for said in ("product", "repeat the header", "a footer"):
        assert said in " ".join(messy.notes)

    as_read = pd.read_csv("messy.csv")
    with pytest.raises(fairpolicy.InputError, match="exactly two"):
        fairpolicy.reweigh(as_read["default"], as_read["sex"])
