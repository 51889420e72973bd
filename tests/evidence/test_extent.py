"""The period, the fingerprint of the scores, and a cut-off that must fit the counts."""

import hashlib
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import NAMED, applications, load_into_postgres

import fairpolicy
from fairpolicy import InputError
from fairpolicy.evidence.bundle import evidence_json, parse_evidence

TABLE = applications(1200).assign(
    applied=pd.date_range("2024-01-01", periods=1200, freq="6h").strftime("%d/%m/%Y"),
    opened=pd.date_range("2024-02-01", periods=1200, freq="6h").strftime("%Y-%m-%d"),
)


def measured(data=TABLE, **more):
    return fairpolicy.measure(data, **NAMED | more)


def period(data=TABLE, **more):
    found = measured(data, date="applied", **more).period
    return found.first, found.last


def test_the_period_is_that_of_the_rows_that_count():
    assert "period" not in json.loads(evidence_json(measured()))
    assert period() == (date(2024, 1, 1), date(2024, 10, 26))
    assert period(opened="opened", matures_after=3) == period()
    withdrawn = TABLE.copy()
    withdrawn.loc[:3, ["decision", "applied"]] = "withdrawn", None
    withdrawn.loc[1196:, "decision"] = "withdrawn"
    assert period(withdrawn, declined="decision=declined") == (date(2024, 1, 2), date(2024, 10, 25))
    assert period(TABLE.assign(late=TABLE.index >= 8), where="late=no") == (date(2024, 1, 1), date(2024, 1, 2))
    repeats = pd.concat([TABLE.assign(applied="31/12/2025"), TABLE])
    assert period(repeats, id="id") == period()


@pytest.mark.parametrize("value", [None, "NA", "31/12/9999", "soon"])
def test_a_row_that_counts_needs_a_date(value):
    table = TABLE.copy()
    table.loc[2, ["decision", "applied"]] = "withdrawn", None
    table.loc[6, "applied"] = value
    with pytest.raises(InputError, match=r'row 7, column "applied".* is not? (a )?date'):
        period(table, declined="decision=declined")


def fingerprint(data=TABLE, **more):
    return measured(data, **more).data.scores_sha256


def test_the_fingerprint_is_as_specified_and_depends_on_the_scores_alone():
    scrambled = [(round(x * 1e9) % 2**31 * 1583458089 + 1) % 2**31 for x in TABLE.pd.dropna()]
    expected = hashlib.sha256(f"fairpolicy-scores-1 {len(scrambled)} {sum(s * s for s in scrambled)}".encode())
    TABLE.sample(frac=1, random_state=0).rename(columns={"pd": "risk"}).to_csv("other.csv", sep=";", decimal=",")
    counted = TABLE.groupby(["pd", "sex"], as_index=False).size()
    assert {
        fingerprint(),
        fingerprint("other.csv", score="risk"),
        fingerprint(groups="sex", cutoff=0.2, approved=None, good_payer=None),
        fingerprint(TABLE.assign(decision=np.resize(["approved", "declined", None], 1200))),
        fingerprint(score_means="risk", weight="w"),
        fingerprint(pd.concat([TABLE.assign(kept=1), TABLE.assign(kept=0)]), where="kept=1"),
        fingerprint(counted, groups="sex", cutoff=0.2, approved=None, good_payer=None, count="size"),
    } == {expected.hexdigest()}
    assert fingerprint(score=None, score_means=None) is None


def test_other_scores_have_another_fingerprint():
    moved = TABLE.copy()
    moved.loc[:1, "pd"] += [1e-6, -1e-6]
    assert len({fingerprint(each) for each in (TABLE, moved, TABLE[1:], TABLE.assign(pd=TABLE.pd.round(3)))}) == 4


@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_every_engine_finds_the_same(request, engine):
    table = TABLE.assign(points=TABLE.history - 650.5)
    if engine == "postgres":
        load_into_postgres(url := request.getfixturevalue("postgres_url"), table)
        data = f"{url}#applications"
    else:
        table.to_parquet(path := request.getfixturevalue("tmp_path") / "a.parquet")
        data = request.getfixturevalue("spark").read.parquet(str(path))
    more = {"score": "points", "score_means": "points", "cutoff": -50, "date": "applied", "id": "id"}
    here, there = (measured(each, opened="opened", matures_after=3, **more) for each in (table, data))
    assert there.data.scores_sha256 == here.data.scores_sha256
    assert (there.period, there.around_cutoff) == (here.period, here.around_cutoff)


def reread(evidence, *, as_format_1=False, **columns):
    bundle = json.loads(evidence_json(evidence))
    bundle["settings"]["columns"] |= columns
    if as_format_1:
        del bundle["around_cutoff"], bundle["data"]["scores_sha256"]
    return parse_evidence(json.dumps(bundle).encode(), "evidence.json")


SCORES = {
    "default": ({}, 0.25, [0.247, 0.253, 0.1, 0.6]),
    "points": ({"score": "history", "score_means": "points"}, 600, [599, 601, 400]),
    "odds": ({"score": "history", "score_means": "points", "odds": "600:3:60"}, 600, [599, 601, 700]),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("lacking", [(), ("approved",), ("good_payer",), ("approved", "good_payer")])
def test_an_edited_cutoff_is_refused(kind, lacking):
    more, cutoff, edits = SCORES[kind]
    table = applications(6000).assign(history=lambda it: it.history.round())
    evidence = measured(table, cutoff=cutoff, **more, **dict.fromkeys(lacking))
    assert reread(evidence).around_cutoff == evidence.around_cutoff
    for edit in [*({"cutoff": each} for each in [*edits, None]), {"score_means": "risk" if more else "repay"}]:
        with pytest.raises(InputError, match=r"settings\.columns\.cutoff.*edited"):
            reread(evidence, **edit)


def test_no_cutoff_can_be_added_and_the_bins_alone_give_an_edit_away():
    with pytest.raises(InputError, match="not measured at a cut-off"):
        reread(measured(), cutoff=0.25)
    evidence = measured(applications(6000), cutoff=0.25, approved=None)
    reread(evidence, as_format_1=True)
    for edit in (0.1, 0.22, 0.28, 0.5):
        with pytest.raises(InputError, match="bin"):
            reread(evidence, as_format_1=True, cutoff=edit)


def test_the_scores_next_to_the_cutoff_are_rounded_away_from_it():
    scores = {"score": [0.01, 0.024871, 0.025112, 0.9], "groups": {"sex": list("FMFM")}}
    around = fairpolicy.measure(**scores, score_means="default", cutoff=0.025).around_cutoff
    assert (around.worst_within, around.best_beyond) == (0.0248, 0.0252)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from(["default", "repay", "points", "risk"]), st.sampled_from([1, 2, 15]))
def test_an_honest_bundle_is_never_refused(seed, means, decimals):
    random = np.random.default_rng(seed)
    rows, is_points = random.choice([12, 300]), means in ("points", "risk")
    score = random.beta(*random.choice([0.05, 1, 30], 2), rows).round(decimals)
    score = (score - 0.3) * random.choice([1, 900, 1e7]) if is_points else score
    cutoff = random.choice([*score[:3], *(() if is_points else (0, 0.3, 0.7, 1))])
    approved = (score >= cutoff) if means in ("repay", "points") else (score <= cutoff)
    table = pd.DataFrame(
        {
            "score": np.where(random.random(rows) < 0.1, np.nan, score),
            "ok": np.where(random.random(rows) < 0.1, None, approved ^ (random.random(rows) < random.choice([0, 0.2]))),
            "bad": random.choice([0, 1, None], rows),
            "sex": np.resize(["F", "M"], rows),
            "w": random.lognormal(0, 3, rows).clip(0.01, 1e6) * (random.random(rows) > 0.05),
            "n": random.integers(1, 10**6, rows),
            "price": random.normal(0, random.choice([1e-3, 1e8]), rows),
            "a": (share := random.random(rows) ** 8),
            "b": 1 - share,
        }
    )
    options = [
        {"approved": "ok=1", "declined": "ok=0"},
        {"good_payer": "bad=0", "bad_payer": "bad=1"},
        {"weight": "w", "weight_means": "sample"},
        {"weight": "w", "weight_means": "outcomes", "good_payer": "bad=0", "bad_payer": "bad=1"},
        {"count": "n"},
        {"group_probabilities": "race=a,b"},
        {"bins": 100},
        {"price": "price", "amount": "n"},
        {"odds": "100:2:50"} if is_points else {},
    ]
    more = {key: value for each in options if random.random() < 0.6 for key, value in each.items()}
    ends = [f"score={each:.15g}" for each in np.unique(score) if each.is_integer()]
    named = {"score": "score", "score_means": means, "groups": "sex", "confirm_direction": True, "confirm_value": ends}
    evidence = fairpolicy.measure(table, cutoff=float(cutoff), **named, **more)
    for as_format_1 in (False, True):
        assert reread(evidence, as_format_1=as_format_1).overall == evidence.overall
