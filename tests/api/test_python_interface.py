from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio

NAMED = {"approved": "decision=approved", "good_payer": "default=0", "score": "pd", "score_means": "default"}


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(generate_portfolio(8000, penalty={"Black": 1}))


def test_arrays_a_frame_and_the_command_line_agree(frame):
    of_frame = fairpolicy.measure(frame, groups=["race", "age:25,62"], **NAMED)
    of_arrays = fairpolicy.measure(
        approved=(frame.decision == "approved").tolist(),
        bad_payer=frame.default.to_numpy(),
        score=frame.pd,
        score_means="default",
        groups={"race": frame.race, "age:25,62": frame.age},
    )
    frame.to_csv("scored.csv", index=False)
    options = [word for name, value in NAMED.items() for word in (f"--{name.replace('_', '-')}", value)]
    run("evidence", "scored.csv", *options, "--group", "race", "--group", "age:25,62")
    assert of_frame.attributes == of_arrays.attributes == fairpolicy.Evidence.load("evidence.json").attributes


def test_evidence_and_verdicts_read_well_in_a_notebook(frame):
    renamed = frame.replace({"race": {"Asian": "<script>"}})
    evidence = fairpolicy.measure(renamed, groups="race", **NAMED)
    rate = (frame.decision == "approved")[frame.race == "Black"].mean()
    assert evidence.by_group.loc[("race", "Black"), "approval_rate"] == rate
    assert evidence.gaps.loc[("race", "disparate_impact_ratio"), "disadvantaged"] == "Black"
    value, low, high = evidence.intervals.loc["race", "Black", "approval_rate"]
    assert low < value == rate < high

    verdict = fairpolicy.check(evidence, "credit-fairness", record=False)
    assert not verdict
    assert verdict.by_rule.loc[("four-fifths", "race"), "outcome"] == "fail"
    assert repr(verdict).startswith("FAIL")
    assert "&lt;script&gt;" in evidence._repr_html_()
    assert "<script>" not in evidence._repr_html_() + verdict._repr_html_()


def test_saved_evidence_is_judged_alike(frame):
    evidence = fairpolicy.measure(frame, groups="sex", **NAMED)
    evidence.save("evidence.json")
    assert fairpolicy.check(Path("evidence.json"), record=False) == fairpolicy.check(evidence, record=False)


def test_evidence_changed_in_memory_is_refused(frame):
    evidence = fairpolicy.measure(frame, groups="race", **NAMED)
    del evidence.attributes[0].groups[1]
    with pytest.raises(fairpolicy.InputError, match="do not add up"):
        fairpolicy.check(evidence, record=False)


def test_nan_means_not_known():
    evidence = fairpolicy.measure(
        approved=[1, 0, 1, 1], good_payer=[1, np.nan, 0, None], groups=[1.0, 1.0, 2.0, np.nan]
    )
    assert (evidence.rows.without_outcome, evidence.attributes[0].unknown.counts.rows) == (2, 1)
    assert [group.name for group in evidence.attributes[0].groups] == ["1", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"approved": [1, 0], "groups": ["a", "b", "a"]}, "differ in length: approved has 2, group has 3"),
        ({"approved": [0.3, 0.9], "groups": ["a", "b"]}, "approved should hold only true and false"),
        ({"approved": "decision=1", "groups": ["a", "b"]}, "no data is given"),
        ({"approved": [1, 0], "score": np.eye(2), "groups": ["a", "b"]}, r"its shape is \(2, 2\)"),
        ({"data": 3, "approved": "a=1", "groups": "b"}, "int"),
    ],
)
def test_unusable_arguments_are_named(arguments, message):
    with pytest.raises(fairpolicy.InputError, match=message):
        fairpolicy.measure(**arguments)
