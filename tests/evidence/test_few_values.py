"""No bundle holds the price or amount of a few applicants, nor gives it back exactly by subtraction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from releases import write_yaml

import fairpolicy
from fairpolicy import InputError
from fairpolicy.evidence.bundle import evidence_json, parse_evidence

COLUMNS = {"approved": "ok=yes", "amount": "limit", "confirm_value": ["race=Sami", "product=jumbo"]}
SECRET = 7321.37


def loans(seed=1, **the_one):
    random, rows = np.random.default_rng(seed), 900
    names = {"race": ["White", "White", "Black"], "sex": ["F", "M"], "product": ["card", "car"], "ok": ["yes", "no"]}
    frame = pd.DataFrame({name: random.choice(each, rows) for name, each in names.items()})
    frame["limit"] = random.normal(5000, 2000, rows).round(2) - 1500 * (frame["race"] == "Black")
    frame.loc[frame.index[frame["sex"] == "M"][:60], "product"] = "home"
    frame.loc[rows] = {"race": "White", "sex": "M", "product": "card", "ok": "yes", "limit": SECRET} | the_one
    return frame


def stated_sums(evidence, frame):
    """Whom each sum of the bundle is of, and its two totals."""
    lent = frame["ok"] == "yes"
    for part, who in [(evidence, lent), *((it, lent & (frame["product"] == it.name)) for it in evidence.segments)]:
        groups = [(part.overall, who)]
        for each in part.attributes:
            labels = frame[each.name.split("+")].agg(" + ".join, axis=1)
            groups += [(group, who & (labels == group.name)) for group in each.groups]
            groups += [(each.unknown, who & ~labels.isin([it.name for it in each.groups]))] if each.unknown else []
        for group, members in groups:
            if "mean_amount" in group.metrics:
                [sums] = (it.quantities["amount"] for it in group.cells if "amount" in it.quantities)
                yield members.to_numpy(), sums.total, sums.squared_total


@settings(max_examples=25)
@given(
    st.integers(0, 1000),
    st.sampled_from([{"race": "Sami"}, {"race": ""}, {"product": "jumbo"}, {"product": "home", "sex": "F"}]),
    st.sampled_from([["race", "sex"], ["race", "sex", "race+sex"]]),
    st.booleans(),
)
def test_the_exact_sums_do_not_give_one_applicant_and_the_others_are_close(seed, the_one, groups, has_segments):
    frame = loans(seed, **the_one)
    evidence = fairpolicy.measure(frame, **COLUMNS, groups=groups, by="product" if has_segments else None)
    assert parse_evidence(evidence_json(evidence).encode(), "file").attributes == evidence.attributes
    amounts, exact = frame["limit"].to_numpy(), []
    for who, total, squared in stated_sums(evidence, frame):
        assert who.sum() >= 10
        assert abs(total - amounts[who].sum()) < amounts[frame["ok"] == "yes"].std()
        if np.isclose([total, squared], [amounts[who].sum(), (amounts[who] ** 2).sum()], rtol=1e-10).any():
            exact.append(who)
    alone = np.arange(len(frame)) == len(frame) - 1
    assert np.linalg.matrix_rank(np.array([*exact, alone], float)) > np.linalg.matrix_rank(np.array(exact, float))


@pytest.mark.parametrize(("limit", "outcome"), [(0.3, "fail"), (3, "inconclusive")])
def test_a_withheld_group_lets_no_rule_pass_and_hides_no_failure_of_the_others(limit, outcome):
    frame = loans(race="Sami")
    rule = {"id": "amounts", "title": "Amounts", "metric": "amount_standardized_mean_difference", "at_most": limit}
    write_yaml("amounts.yaml", {"policy": "amounts", "rules": [rule]})
    evidence = fairpolicy.measure(frame, **COLUMNS, groups="race")
    assert str(SECRET) not in evidence_json(evidence)
    [result] = fairpolicy.check(evidence, "amounts.yaml", record=False).results
    lent = frame[frame["ok"] == "yes"]
    means = lent.groupby("race")["limit"].mean()
    expected = (means["White"] - means["Black"]) / lent["limit"].std(ddof=0)
    assert (result.outcome, result.value) == (outcome, pytest.approx(expected, abs=1 / (lent["race"] == "White").sum()))


def test_a_file_with_one_loan_keeps_no_amount():
    frame = loans().assign(ok=lambda it: np.where(it["limit"] == SECRET, "yes", "no"))
    text = evidence_json(fairpolicy.measure(frame, **COLUMNS, groups="race", by="product"))
    assert "7321" not in text
    assert "mean_amount" not in parse_evidence(text.encode(), "file").overall.metrics


def test_an_edited_copy_of_the_total_is_refused():
    text = evidence_json(fairpolicy.measure(loans(race="Sami"), **COLUMNS, groups="race"))
    with pytest.raises(InputError, match="amount"):
        parse_evidence(text.replace('"withheld:amount": {"rows": ', '"withheld:amount": {"rows": 1').encode(), "file")
