"""The search, against brute force in exact fractions and against published figures."""

from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import shared

import fairpolicy
from fairpolicy.analysis.cutoffs import optimiser as search
from fairpolicy.analysis.cutoffs.candidates import gains
from fairpolicy.analysis.cutoffs.constraints import constraints_of, rules_on_attributes
from fairpolicy.analysis.cutoffs.score_histogram import histograms_of
from fairpolicy.analysis.cutoffs.sql import cutoff_key
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.results.remediation import Request, Stakes

COUNTED = {"score": "score", "score_means": "points", "good_payer": "good=1", "groups": ["group"], "count": "count"}
RATE_OF = {
    "approval": lambda good, bad, all_good, all_bad: Fraction(good + bad, all_good + all_bad),
    "tpr": lambda good, bad, all_good, all_bad: Fraction(good, all_good),
    "fpr": lambda good, bad, all_good, all_bad: Fraction(bad, all_bad),
    "accuracy": lambda good, bad, all_good, all_bad: Fraction(good + all_bad - bad, all_good + all_bad),
}
RULES = {
    "disparate_impact_ratio, at_least: 0.8": lambda r: 0 < max(r["approval"]) * Fraction(4, 5) <= min(r["approval"]),
    "demographic_parity_difference, at_most: 0.1": lambda r: spread(r["approval"]) <= Fraction(1, 10),
    "equal_opportunity_difference, at_most: 0.05": lambda r: spread(r["tpr"]) <= Fraction(1, 20),
    "equalized_odds_difference, at_most: 0.2": lambda r: max(spread(r["tpr"]), spread(r["fpr"])) <= Fraction(1, 5),
    "accuracy_difference, at_most: 0.1": lambda r: spread(r["accuracy"]) <= Fraction(1, 10),
    "group_approval_rate, at_least: 0.4": lambda r: min(r["approval"]) >= Fraction(2, 5),
}


def spread(rates):
    return max(rates) - min(rates)


def policy_of(*rules):
    lines = [f"  - {{id: rule-{number}, metric: {rule}}}" for number, rule in enumerate(rules)]
    Path("limits.yaml").write_text(
        "\n".join(["policy: limits", "evidence: {group_size_at_least: 1}", "rules:", *lines])
    )
    return "limits.yaml"


def cells_of(frame):
    source, columns = open_source(frame, []), Columns(**COUNTED, cutoff=0)
    parts = count_in_parts(source, columns, keys=[cutoff_key(source, columns)])
    return histograms_of(parts, fairpolicy.measure(frame, **COUNTED, cutoff=0, confirm_direction=True))


@given(st.integers(0, 10**6), st.integers(2, 4), st.sets(st.sampled_from(list(RULES)), min_size=1, max_size=3))
def test_the_search_equals_brute_force(seed, groups, rules):
    scores = 6
    # By group, then score from best to worst, then good and bad payers.
    counts = np.random.default_rng(seed).integers(1, 7, (groups, scores, 2))
    rows = [(f"g{g}", -s, 1 - o, counts[g, s, o]) for g, s, o in product(range(groups), range(scores), range(2))]
    cells = cells_of(pd.DataFrame(rows, columns=["group", "score", "good", "count"]))
    approved = counts.cumsum(axis=1).tolist()

    def profit_if_allowed(places):
        taken = [(*approved[g][place], *approved[g][-1]) for g, place in enumerate(places)]
        rates = {name: [rate(*each) for each in taken] for name, rate in RATE_OF.items()}
        return sum(2 * good - 3 * bad for good, bad, *_ in taken) if all(RULES[r](rates) for r in rules) else None

    def most(choices):
        return max((profit for each in choices if (profit := profit_if_allowed(each)) is not None), default=None)

    limits = constraints_of(list(rules_on_attributes([load_policy(policy_of(*sorted(rules)))], ["group"])), cells, True)
    worth = cells["group"].running(gains(cells["group"], "profit", Request(stakes=Stakes(gain=2, loss=3))))
    places, complete = search.best_per_group(worth, limits, np.ones(worth.shape, bool), margin=0)
    assert complete
    assert most([] if places is None else [places[:groups]]) == most(product(range(scores), repeat=groups))
    assert places is None or profit_if_allowed(places[:groups]) is not None
    place = search.best_common(worth.sum(axis=0), limits, np.ones(scores, bool), margin=0)
    assert (place is not None and profit_if_allowed([place] * groups)) == (
        False if (best := most([each] * groups for each in range(scores))) is None else best
    )


@pytest.fixture
def fico():
    """Counted in hundredths of a person, since the tables give shares."""
    people = pd.read_csv(shared("data/fico_totals.csv"), index_col=0).iloc[0]
    below = pd.read_csv(shared("data/fico_transrisk_cdf_by_race_ssa.csv"), index_col=0) / 100
    bad = pd.read_csv(shared("data/fico_transrisk_performance_by_race_ssa.csv"), index_col=0) / 100
    at_score = below.diff().fillna(below) * people * 100
    sides = {1: at_score * (1 - bad), 0: at_score * bad}
    rows = [(g, s, good, round(n)) for good, side in sides.items() for (s, g), n in side.stack().items()]
    return pd.DataFrame(rows, columns=["group", "score", "good", "count"])


@pytest.mark.parametrize(
    ("rule", "method", "share"),
    [
        ("demographic_parity_difference, at_most: 1", "common-cutoff", 0.993),
        ("equal_opportunity_difference, at_most: 0.005", "group-cutoffs", 0.928),
        ("demographic_parity_difference, at_most: 0.005", "group-cutoffs", 0.698),
    ],
)
def test_the_fico_tables_give_the_published_shares_of_profit(fico, rule, method, share):
    earned = fico["count"] * np.where(fico["good"], 0.18, -0.82)
    by_cutoff = earned.groupby([fico["group"], -fico["score"]]).sum().groupby("group").cumsum()
    most = by_cutoff.groupby("group").max().sum() / fico["count"].sum()
    found = fairpolicy.remediate(fico, **COUNTED, policy=policy_of(rule), gain=0.18, loss=0.82, per_group="group")
    best = next(each for each in found.candidates if each.method == method and each.cheapest)
    assert best.outcome == "pass"
    assert best.profit / most == pytest.approx(share, abs=0.015 if method == "group-cutoffs" else 0.002)


def test_a_search_that_is_cut_short_says_so(fico, monkeypatch):
    monkeypatch.setattr(search, "MOST_BRANCHES", 2)
    policy = policy_of("demographic_parity_difference, at_most: 0.005")
    found = fairpolicy.remediate(fico, **COUNTED, policy=policy, per_group="group")
    assert any("better cut-offs may exist" in note for note in found.notes)


@pytest.mark.parametrize("means", ["default", "repay", "points"])
@pytest.mark.parametrize("kind", ["double", "text", "float32"])
def test_a_cutoff_gives_the_same_decisions_as_its_bin(means, kind):
    generator = np.random.default_rng(0)
    round_ones = np.concatenate([np.arange(1001) / 1000, np.arange(200) / 1e5, 1 - np.arange(1001) / 1000])
    scores = np.concatenate([round_ones, generator.random(2000) ** 3])
    if means == "points":
        scores = np.concatenate([scores * scale for scale in (1, -10, 100, 1000, 1e6)])
    scores = np.concatenate([scores, np.nextafter(scores, 0), np.nextafter(scores, 1)])
    column = {"double": scores, "text": list(map(repr, scores.tolist())), "float32": scores.astype(np.float32)}[kind]
    source = open_source(pd.DataFrame({"score": column}), [])
    key = cutoff_key(source, Columns(score="score", score_means=means))
    found = np.array(source.run(f"SELECT {source.number(source.column('score'))}, {key} FROM {source.relation}"))
    score, edge = found.T if means == "default" else -found.T
    cutoffs = np.unique(edge)
    assert all(float(f"{each:.15g}") == each for each in cutoffs)
    assert (cutoffs[np.searchsorted(cutoffs, score)] == edge).all()
