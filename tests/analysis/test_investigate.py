"""`investigate`, as people run it."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ledgers import succeed
from releases import MODEL, register, write_yaml
from running import run, shared
from scipy import stats
from scipy.special import expit
from tables import NAMED, OPTIONS, load_into_postgres

import fairpolicy
from fairpolicy import InputError, investigate
from fairpolicy.analysis.investigation import run as running
from fairpolicy.evidence.portfolio import generate_portfolio

DECISIONS = {"approved": "decision=approved", "groups": "race"}
SCORED = NAMED | {"groups": "race"}


def portfolio(rows=6000, seed=1):
    """Black applicants have a worse history, and the model marks them down further, through `area`."""
    frame = pd.DataFrame(generate_portfolio(rows, seed, extra_risk={"Black": 0.3}))
    random = np.random.default_rng(seed)
    frame["area"] = (random.standard_normal(rows) + 1.2 * (frame["race"] == "Black")).round(3)
    frame["pd"] = expit(np.log(frame["pd"] / (1 - frame["pd"])) + 0.6 * frame["area"]).round(5)
    frame["decision"] = np.where(frame["pd"] <= 0.25, "approved", "declined")
    frame["product"] = random.choice(["card", "car"], rows)
    return frame


def one(found, group, measure="approval_rate", segment=None):
    [match] = (it for it in found.comparisons if (it.group, it.measure, it.segment) == (group, measure, segment))
    return match


def shares(found, group):
    return {each.feature: each.share for each in found.drivers if each.group == group}


def codes(found):
    return [each.code for each in found.caveats]


def test_boston():
    controls = ["pirat,hirat", "lvrat:0.8,0.9501", "chist,mhist,phist,insurance,selfemp"]
    options = ["--approved", "deny=no", "--group", "afam", *(it for each in controls for it in ("--control", each))]
    [found] = json.loads(succeed("investigate", shared("data/boston_hmda.csv"), *options, "--format", "json").stdout)[
        "comparisons"
    ]
    assert (found["group"], found["reference"], found["measure"]) == ("yes", "no", "approval_rate")
    assert (found["gap"], found["ratio"]) == pytest.approx((0.1906, 0.7900), abs=5e-5)
    assert found["p_value"] == pytest.approx(2.3e-19, rel=0.01, abs=0)
    assert found["shortfall"] == pytest.approx(339 * 1852 / 2041 - 243)
    after = found["controlled"]
    assert (after["gap"], after["decline_odds_ratio"]) == pytest.approx((0.08376, 1.9906), abs=5e-5)
    assert np.ptp(np.log(after["decline_odds_interval"])) / 2 / 1.959964 == pytest.approx(0.18209, abs=5e-6)


def test_taiwan():
    features = pd.read_excel(shared("data/taiwan_two_headers.xlsx"), header=1, engine="calamine")
    names = [each for each in features if each.startswith(("LIMIT", "PAY", "BILL", "EDUCATION"))]
    scored = pd.read_csv(shared("data/taiwan_scored.csv")).drop(columns=["limit_bal", "pay_0"])
    frame = scored.merge(features[["ID", *names]], left_on="id", right_on="ID").drop(columns="ID")
    for columns in (NAMED, DECISIONS):
        found = investigate(frame, **columns | {"groups": "age:25,62"}, features=names)
        first, second, *_ = (each for each in found.drivers if each.group == "under 25")
        assert (first.feature, second.feature, first.reference) == ("LIMIT_BAL", "PAY_0", "25 to 61")
        assert 0.425 <= first.share <= 0.535
        assert 0.145 <= second.share <= 0.245
        assert first.proxy_auc == pytest.approx(0.805, abs=0.002)
        assert sum(shares(found, "under 25").values()) + found.driver_fit.gaps[0].unexplained == pytest.approx(1)


def test_taiwans_finding_names_the_proxy_among_the_controls_and_the_gap_that_survives_them():
    found = investigate(
        shared("data/taiwan_scored.csv"), **NAMED | {"groups": ["sex", "age:25,62"]}, controls="pay_0,limit_bal"
    )
    assert found.finding[0].startswith("By age")
    for words in ("could be chance", "limit_bal may be a proxy", 'against "male" remains'):
        assert words in found.finding[1]


def test_the_standardized_difference_of_taiwans_score():
    found = investigate(shared("data/taiwan_scored.csv"), **NAMED | {"groups": "age:25,62"})
    assert one(found, "under 25", "mean_score").standardized_mean_difference == pytest.approx(0.3312, abs=5e-5)


def test_hmdas_prices():
    found = investigate(shared("data/hmda_2024_register.csv"), preset="hmda", price="rate_spread", controls="income")
    each = one(found, "Female", "mean_price")
    assert (each.reference, each.applicants, each.reference_applicants) == ("Male", 129, 160)
    assert (each.value, each.reference_value, each.gap) == pytest.approx((1.1947, 1.3682, -0.1735), abs=1e-4)
    assert each.controlled.interval[0] < each.gap < each.controlled.interval[1]
    assert '"Joint"' not in found.finding[0]


@pytest.mark.parametrize("rows", [60, 6000])
def test_prices_and_amounts_are_tested_as_scipy_does_and_are_worse_in_opposite_directions(rows):
    frame, random = portfolio(rows), np.random.default_rng(0)
    frame["rate"] = 9 - frame["history"] / 200 + 0.3 * (frame["sex"] == "male") + random.normal(0, 0.2, rows)
    asked = {"groups": "sex", "reference": "sex=female", "price": "rate", "amount": "limit", "controls": "history"}
    found = investigate(frame.assign(limit=frame["rate"] * 1000), approved="decision=approved", **asked)
    price, amount = one(found, "male", "mean_price"), one(found, "male", "mean_amount")
    lent = frame[frame["decision"] == "approved"]
    test = stats.ttest_ind(*(lent["rate"][lent["sex"] == it] for it in ("male", "female")), equal_var=False)
    assert (price.p_value, *price.interval) == pytest.approx((test.pvalue, *test.confidence_interval()), rel=1e-5)
    assert amount.gap == pytest.approx(-1000 * price.gap)
    if rows > 1000:
        assert (price.controlled.gap, amount.controlled.gap) == pytest.approx((0.3, -300), rel=0.05)


def test_a_few_equal_prices_are_no_finding():
    frame = portfolio(2000).assign(rate=lambda it: 5 + it["id"] % 2)
    frame.loc[:2, ["race", "decision", "rate"]] = "Sami", "approved", 6
    found = investigate(frame, **DECISIONS, price="rate")
    assert [each.measure for each in found.comparisons if each.group == "Sami"] == ["approval_rate"]


def overridden():
    """179 men whom the cut-off declines are approved, and no women."""
    frame = pd.DataFrame(generate_portfolio(20_000, 3))
    frame.loc[frame.index[(frame["sex"] == "male") & (frame["pd"] > 0.25)][:179], "decision"] = "approved"
    return frame.assign(rate=5 + 10 * frame["pd"], limit=frame["history"] * 10)


def test_overrides_for_one_group_are_found():
    frame = overridden()
    found = investigate(frame, **NAMED, cutoff=0.25, reference="sex=male")
    each, declined = one(found, "female", "override_up_rate"), frame["sex"][frame["pd"] > 0.25].value_counts()
    assert (each.value, each.reference_value) == (0, 179 / declined["male"])
    assert each.is_significant
    assert each.shortfall == pytest.approx(179 / declined["male"] * declined["female"])
    assert "rate of overrides to approve" in " ".join(found.finding)
    assert "override_down_rate" not in {each.measure for each in found.comparisons}


def test_check_and_investigate_give_one_answer():
    measures = {
        "demographic_parity_difference": "approval_rate",
        "equal_opportunity_difference": "true_positive_rate",
        "override_rate_difference": "override_up_rate",
        **{f"{each}_standardized_mean_difference": f"mean_{each}" for each in ("score", "price", "amount")},
    }
    rules = [{"id": name.replace("_", "-"), "title": name, "metric": name, "at_most": 0.05} for name in measures]
    write_yaml("all.yaml", {"policy": "all", "extends": "credit-fairness", "rules": rules})
    frame = overridden().assign(w=lambda it: 1 + it["id"] % 3, sex=lambda it: it["sex"].mask(it["id"] % 50 == 0))
    columns = NAMED | {"groups": "sex", "cutoff": 0.25, "price": "rate", "amount": "limit", "weight": "w"}
    verdict = fairpolicy.check(fairpolicy.measure(frame, **columns), "all.yaml", record=False)
    found = {each.measure: each for each in investigate(frame, **columns).comparisons}
    judged = {each.metric: each.value for each in verdict.results if each.metric in measures}
    assert judged == pytest.approx(
        {name: abs(found[it].standardized_mean_difference or found[it].gap) for name, it in measures.items()}
    )


def test_hmda():
    data = shared("data/hmda_2024_register.csv")
    found = investigate(
        data, preset="hmda", by="debt_to_income_ratio:36,43,50", controls="debt_to_income_ratio:36,43,50"
    )
    [split] = (each for each in found.segment_splits if each.group == "Hispanic or Latino")
    assert (split.within, split.mix) == pytest.approx((0.042, 0.077), abs=0.001)
    assert split.within_interval[0] < 0 < split.mix_interval[0]
    assert not one(found, "Hispanic or Latino").controlled.is_significant
    with pytest.raises(InputError, match="nor a range that lies within one band"):
        investigate(data, preset="hmda", controls="debt_to_income_ratio:25,43")


def test_each_gap_is_that_of_the_evidence_and_each_p_value_is_scipys():
    frame = portfolio()
    found, evidence = investigate(frame, **NAMED, by="product"), fairpolicy.measure(frame, **NAMED)
    assert found.references == {"sex": frame["sex"].mode()[0], "race": "White", "age": "25 to 61"}
    by_sex, gaps = found.comparisons[0], evidence.attributes[0].gaps
    assert abs(by_sex.gap) == pytest.approx(gaps["demographic_parity_difference"].value)
    assert max(map(abs, by_sex.interval)) == pytest.approx(gaps["demographic_parity_difference"].interval[1], abs=0.002)
    for measure, rows in (("approval_rate", frame), ("false_positive_rate", frame[frame["default"] == 1])):
        for segment, part in ((None, rows), ("car", rows[rows["product"] == "car"])):
            table = pd.crosstab(part["race"], part["decision"]).loc[["Black", "White"]]
            each, rates = one(found, "Black", measure, segment), table["approved"] / table.sum(axis=1)
            assert each.p_value == pytest.approx(stats.fisher_exact(table).pvalue, abs=0, rel=1e-6)
            assert (each.gap, each.ratio) == pytest.approx(
                (rates["White"] - rates["Black"], rates["Black"] / rates["White"])
            )
            assert each.adjusted_p_value > each.p_value


def test_the_finding_names_the_gap_what_remains_and_the_proxy():
    found = investigate(portfolio(), **NAMED, controls="debt_ratio,history", features="debt_ratio,history,area")
    gap, remains, drives = found.finding
    assert gap.startswith("By race, where the rule four-fifths fails, the approval rate is")
    assert 'against "Black" remains' in remains
    assert "comes from area" in drives
    assert "area tells the groups apart but says little about repayment" in drives
    assert found.driver_fit.target == "log_odds"
    assert set(shares(found, "Asian").values()) == {None}
    assert "controlled_gap" in found.to_frame()
    assert gap in repr(found)


def test_approvals_that_stand_in_for_another_measure_come_with_their_gap_before_the_controls():
    rule = {"id": "tpr", "metric": "equal_opportunity_difference", "at_most": 0.01}
    policy = write_yaml("bank.yaml", {"policy": "bank", "rules": [rule]})
    found = investigate(portfolio(), **NAMED, controls="debt_ratio", policy=policy)
    assert "good payers" in found.finding[0]
    assert f'"Black" remains ({one(found, "Black").gap * 100:.1f} before, odds ratio' in found.finding[1]


def test_with_no_true_gap_the_finding_says_so():
    found = investigate(pd.DataFrame(generate_portfolio(4000, 2)), **NAMED)
    assert found.finding[0].startswith("No gap is beyond chance")


def test_a_named_reference_turns_the_gap_round():
    usual, turned = (investigate(portfolio(), **DECISIONS, reference=each) for each in (None, {"RACE": "black"}))
    assert "percentage points in favour of" in turned.finding[0]
    assert one(turned, "White").gap == pytest.approx(-one(usual, "Black").gap)
    assert (one(turned, "White").shortfall, one(turned, "White").reference) == (0, "Black")


def test_the_policy_names_the_reference_and_a_group_whose_favour_is_no_finding():
    evidence = {"reference_groups": {"race": "Asian"}, "may_be_favoured": {"age": "62 and over"}}
    write_yaml("bank.yaml", {"policy": "bank", "extends": "credit-fairness", "evidence": evidence})
    frame = pd.DataFrame(generate_portfolio(6000, 2))
    frame.loc[frame["age"] >= 62, "decision"] = "approved"
    columns = {"approved": "decision=approved", "groups": ["race", "age:62"]}
    usual, found = (investigate(frame, **columns, policy=each) for each in (None, "bank.yaml"))
    assert (usual.references["race"], found.references["race"]) == ("White", "Asian")
    assert usual.finding[0].startswith("By age")
    assert found.finding[0].startswith("No gap that the policies count is beyond chance")


def test_a_planted_proxy_comes_first_of_thirty_features():
    from fairpolicy.analysis.investigation.drivers import binned_together, fit_additive

    firsts = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        group, x = random.random(4000) < 0.15, random.standard_normal((30, 4000)) + 0.5 * random.standard_normal(4000)
        x += np.r_[random.uniform(0, 0.2, 29), 0.8][:, None] * group
        score = expit(2 - np.r_[random.uniform(0, 0.3, 29), 0.2] @ x - 0.1 * x[0] * x[1])
        found = fit_additive(binned_together(dict(enumerate(x))), score).split_gap(group, ~group).shares
        firsts.append(max(found, key=found.get))
    assert np.mean(np.array(firsts) == 29) >= 0.95


def test_a_table_of_counts_gives_what_its_rows_give():
    frame = portfolio().assign(band=lambda it: it["history"] // 50, near=lambda it: it["area"].round())
    counts = frame.groupby(["race", "decision", "band", "near"]).size().reset_index(name="n")
    asked = DECISIONS | {"controls": "band", "features": "near"}
    rows, counted = investigate(frame, **asked), investigate(counts, count="n", **asked)
    assert one(counted, "Black").p_value == one(rows, "Black").p_value
    assert one(counted, "Black").controlled.interval == pytest.approx(one(rows, "Black").controlled.interval)
    assert shares(counted, "Black") == pytest.approx(shares(rows, "Black"), abs=0.01)


def test_weights_undo_a_sample_that_keeps_every_decline_and_add_no_support():
    frame = portfolio(30_000)
    sample = frame[(frame["decision"] == "declined") | (frame["id"] % 4 == 0)]
    sample = sample.assign(w=np.where(sample["decision"] == "declined", 100, 400))
    asked = SCORED | {"controls": "debt_ratio,history", "features": "debt_ratio,history,area"}
    whole, weighted = investigate(frame, **asked), investigate(sample, weight="w", **asked)
    true, found = one(whole, "Black"), one(weighted, "Black")
    assert found.controlled.interval[0] < true.controlled.gap < found.controlled.interval[1]
    assert np.ptp(found.controlled.interval) > np.ptp(true.controlled.interval)
    assert (found.test, "effective-counts" in codes(weighted)) == ("fisher-effective", True)
    assert true.p_value < found.p_value < 0.001
    assert shares(weighted, "Black") == pytest.approx(shares(whole, "Black"), abs=0.05)


def test_weights_for_reject_inference_leave_the_decisions_alone():
    frame = portfolio().assign(w=lambda it: 1 + it["id"] % 3)
    asked = SCORED | {"controls": "history", "features": "history,area"}
    plain, weighted = investigate(frame, **asked), investigate(frame, weight="w", weight_means="outcomes", **asked)
    assert one(weighted, "Black").controlled == one(plain, "Black").controlled
    assert shares(weighted, "Black") == shares(plain, "Black")


def test_estimated_groups_get_both_estimates_and_nothing_that_needs_the_group():
    random = np.random.default_rng(0)
    chance = random.beta(0.5, 0.8, 40_000)
    approved = random.random(40_000) < 0.8 - 0.15 * (random.random(40_000) < chance)
    frame = pd.DataFrame({"ok": approved, "minority": chance, "other": 1 - chance, "x": random.random(40_000)})
    found = investigate(
        frame, approved="ok=true", group_probabilities="race=minority,other", controls="x", features="x"
    )
    each = one(found, "minority")
    assert each.gap < 0.1
    assert each.linear_gap == pytest.approx(0.15, abs=0.02)
    assert (each.controlled, each.shortfall, found.drivers) == (None, None, [])
    assert "estimated-not-explained" in codes(found)


def test_outcomes_of_the_approved_alone_are_not_compared():
    frame = portfolio().assign(default=lambda it: it["default"].where(it["decision"] == "approved"))
    frame.loc[:40, "default"] = 0
    found = investigate(frame, **SCORED)
    assert {"true_positive_rate", "false_positive_rate"}.isdisjoint(each.measure for each in found.comparisons)
    assert "unsound-outcomes" in codes(found)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_modellers_own_contributions_take_the_place_of_the_fit(sign):
    frame = portfolio()
    terms = {"debt_ratio": 10 * frame["debt_ratio"], "history": -0.015 * frame["history"], "area": 0.6 * frame["area"]}
    frame = frame.assign(**{f"shap_{name}": sign * term for name, term in terms.items()})
    found = investigate(frame, **SCORED, features=list(terms), contributions="shap_")
    means = pd.DataFrame(terms).groupby(frame["race"]).mean()
    gaps = means.loc["Black"] - means.loc["White"]
    assert shares(found, "Black") == pytest.approx((gaps / gaps.sum()).to_dict(), abs=0.002)
    assert (found.driver_fit.method, found.driver_fit.target) == ("contributions", "log_odds")
    other = investigate(frame.assign(shap_area=frame["age"]), **SCORED, features=list(terms), contributions="shap_")
    assert (other.drivers, codes(other)[-1]) == ([], "contributions-do-not-add-up")


def test_drivers_of_a_large_file_rest_on_a_stated_sample(monkeypatch):
    monkeypatch.setattr(running, "MOST_ROWS_FOR_DRIVERS", 3000)
    found = investigate(portfolio(), **SCORED, features="debt_ratio,history,area", seed=5)
    assert found.driver_fit.is_sample
    assert f"a random sample of {found.driver_fit.rows:,} rows (seed 5)" in " ".join(found.notes)


def test_every_way_of_saving_the_file_gives_one_answer(postgres_url):
    frame = portfolio(2000)
    frame.to_csv("plain.csv", index=False)
    frame[::-1].to_csv("european.csv", index=False, sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n")
    frame.to_parquet("a.parquet")
    load_into_postgres(postgres_url, frame)
    asked = SCORED | {"controls": ["debt_ratio,product", "history:550,650"], "features": "debt_ratio,history,area"}
    expected = investigate("plain.csv", **asked)
    for data in ("european.csv", "a.parquet", f"{postgres_url}#applications"):
        found = investigate(data, **asked)
        assert found.finding == expected.finding
        assert one(found, "Black").controlled.interval == pytest.approx(one(expected, "Black").controlled.interval)
        assert shares(found, "Black") == pytest.approx(shares(expected, "Black"))
    assert "rows-fetched" in codes(found)


def test_the_registered_features_are_the_default_and_the_page_is_archived():
    register(features=["debt_ratio", "history", "area", "bureau"])
    portfolio().to_csv("a.csv", index=False)
    result = succeed("investigate", "a.csv", *OPTIONS, "--model", MODEL, "--model-version", "1", "-o", "why.html")
    assert "area" in result.stdout
    assert "lacks registered features, whose part is unexplained: bureau" in " ".join(result.stdout.split())
    [record] = json.loads(succeed("ledger", "log", "--kind", "report", "--format", "json").stdout)
    assert (record["version"], list(record["files"])) == ("1", ["investigation.html"])
    assert f"(record {record['index']})" in result.stderr
    assert (
        "is not registered"
        in succeed("investigate", "a.csv", *OPTIONS, "--model", MODEL, "--model-version", "9").stdout
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reference race=Whte", '--reference names "Whte", which is no group of race. Did you mean "White"?'),
        ("--reference rase=White", 'which is no attribute. Did you mean "race"?'),
        ("--reference White", "should be ATTRIBUTE=GROUP"),
        ("--control histroy", 'has no column "histroy". Did you mean "history"?'),
        ("--control history:700,600", "should rise"),
        ("--control history --control history:600", 'the column "history" is named twice, in different ways'),
        ("--feature history:650 --feature history:600", "is named twice"),
        ("--control bureau", "has 9999, far from all other values, so it looks like a code"),
        ("--feature name", 'column "name": has more than 200 different texts'),
        ("--contributions shap_", "--contributions needs the --score that they add up to, and --feature COL"),
        ("--model card", "--model and --model-version go together"),
        ("-o why.pdf", "a page's name ends in .html or .md"),
        ("-o a.csv", "a.csv"),
    ],
)
def test_mistakes_are_named(options, message):
    frame = portfolio(1000)
    frame.assign(name="n" + frame["id"].astype(str), bureau=frame["history"].mask(frame["id"] < 30, 9999)).to_csv(
        "a.csv"
    )
    result = run("investigate", "a.csv", *OPTIONS, *options.split())
    assert (result.exit_code, [each.name for each in Path().iterdir()]) == (2, ["a.csv"])
    assert message in result.stderr


def by_segment(rows):
    """Each row is (group, segment, approved, applicants)."""
    table = [(g, s, d, n) for g, s, yes, of in rows for d, n in (("yes", yes), ("no", of - yes))]
    frame = pd.DataFrame(table, columns=["group", "product", "approved", "n"])
    named = {"approved": "approved=yes", "groups": "group", "count": "n", "by": "product", "reference": "group=b"}
    return investigate(frame, **named)


@pytest.mark.parametrize(
    ("rows", "within", "mix"),
    [
        ([("a", "card", 400, 800), ("a", "home", 180, 200), ("b", "card", 100, 200), ("b", "home", 720, 800)], 0, 0.24),
        ([("a", "card", 200, 500), ("a", "home", 400, 500), ("b", "card", 300, 500), ("b", "home", 450, 500)], 0.15, 0),
        (
            [("a", "car", 320, 800), ("a", "home", 160, 200), ("b", "car", 200, 400), ("b", "home", 600, 600)],
            0.14,
            0.18,
        ),
        ([("a", "Card", 250, 500), ("a", "", 50, 500), ("b", "card ", 500, 1000)], 0, 0.2),
    ],
)
def test_a_gap_is_split_as_kitagawa_does(rows, within, mix):
    [found] = by_segment(rows).segment_splits
    assert (found.within, found.mix) == pytest.approx((within, mix))


def test_gaps_that_cancel_between_segments_still_lead_the_finding():
    rows = [("a", "card", 200, 500), ("a", "home", 400, 500), ("b", "card", 300, 500), ("b", "home", 300, 500)]
    assert (
        by_segment(rows)
        .finding[0]
        .startswith(
            'By group in the segment "card", where the rule four-fifths fails, the approval rate is 40.0% for "a"'
        )
    )


def test_the_intervals_of_a_split_are_as_wide_as_its_noise():
    [found] = by_segment(
        [("a", "card", 320, 800), ("a", "home", 160, 200), ("b", "card", 200, 400), ("b", "home", 540, 600)]
    ).segment_splits
    random, cells = np.random.default_rng(0), ([320, 480, 160, 40], [200, 200, 540, 60])
    a, b = (random.multinomial(1000, np.array(each) / 1000, 20_000).reshape(-1, 2, 2) for each in cells)
    within = ((a + b).sum(axis=2) / 2000 * (b[..., 0] / b.sum(axis=2) - a[..., 0] / a.sum(axis=2))).sum(axis=1)
    mix = (b - a)[..., 0].sum(axis=1) / 1000 - within
    assert found.within_interval == pytest.approx(np.quantile(within, [0.025, 0.975]), abs=0.002)
    assert found.mix_interval == pytest.approx(np.quantile(mix, [0.025, 0.975]), abs=0.002)


def test_on_hmda_the_finding_is_the_failure_and_further_columns_move_no_p_value():
    data, asked = shared("data/hmda_2024_register.csv"), {"preset": "hmda", "policy": "credit-decisions"}
    more = ({}, {"price": "rate_spread"}, {"price": "rate_spread", "amount": "loan_amount"})
    runs = [investigate(data, **asked, **each) for each in more]
    assert len({one(each, "Hispanic or Latino").adjusted_p_value for each in runs}) == 1
    assert all(each.finding[0].startswith("By derived_ethnicity, where the rule demographic-parity") for each in runs)


def test_groups_that_are_set_aside_or_tiny_move_no_p_value_of_the_others():
    aside = {"set_aside": [{"attribute": "race", "group": "Other", "reason": "it is no one group"}]}
    write_yaml("bank.yaml", {"policy": "bank", "extends": "credit-decisions", "evidence": aside})
    frame = portfolio(2000)
    more = pd.concat([frame, frame[:60].assign(race="Other"), frame[:1].assign(race="Sami")])
    usual, found = (
        investigate(each.drop(columns="id"), **DECISIONS, policy="bank.yaml", confirm_value="race=Sami")
        for each in (frame, more)
    )
    black = one(found, "Black")
    assert black.adjusted_p_value == one(usual, "Black").adjusted_p_value == len(usual.comparisons) * black.p_value


def test_a_failed_rule_is_never_called_no_gap():
    rows = [("a", "approved", 30), ("a", "declined", 10), ("b", "approved", 22), ("b", "declined", 17)]
    frame = pd.DataFrame(rows, columns=["race", "decision", "n"])
    rule = {"id": "parity", "title": "Parity", "metric": "demographic_parity_difference", "at_most": 0.1}
    rule["marginal_breach"] = "fail"
    policy = write_yaml("bank.yaml", {"policy": "bank", "rules": [rule], "evidence": {"group_size_at_least": 30}})
    gap = investigate(frame, **DECISIONS, count="n", policy=policy).finding[0]
    assert gap.startswith("By race, where the rule parity fails")
    assert "could be chance" in gap
    rule = {"id": "volume", "title": "Volume", "metric": "approval_rate", "at_least": 0.9}
    policy = write_yaml("bank.yaml", {"policy": "bank", "rules": [rule]})
    assert investigate(frame, **DECISIONS, count="n", policy=policy).finding[0].startswith("The rule volume fails")


def test_the_command_that_a_failed_check_prints_leads_with_what_failed():
    frame = portfolio().assign(rate=lambda it: 5 + it["id"] % 7 / 7 + 0.2 * (it["sex"] == "female"))
    frame.to_csv("a.csv", index=False)
    rule = {"id": "pricing", "title": "Pricing", "metric": "price_standardized_mean_difference", "at_most": 0.3}
    write_yaml("bank.yaml", {"policy": "bank", "rules": [rule]})
    columns = ["--approved", "decision=approved", "--group", "race", "--group", "sex", "--price", "rate"]
    succeed("evidence", "a.csv", *columns, "-o", "e.json")
    printed = run("check", "e.json", "--policy", "bank.yaml").stdout.partition("To find out why\n  fairpolicy ")[2]
    found = json.loads(succeed(*shlex.split(printed.replace("\\\n", "")), "--format", "json").stdout)
    assert found["finding"][0].startswith("By sex, where the rule pricing fails, the mean price is")
    assert succeed("investigate", "a.csv", *columns).stdout.startswith("By race")


@pytest.mark.parametrize("seed", range(3))
def test_the_drivers_of_counts_are_those_of_their_rows_in_any_order(seed):
    frame = portfolio(20_000, seed).assign(area=lambda it: it["area"].round(1), history=lambda it: it["history"] // 60)
    frame["kind"] = np.where(frame["area"].abs() < 0.5, "mid", np.where(frame["area"] > 0, "high", "low"))
    names = ["area", "history", "kind"]
    counted = frame.groupby(["race", "decision", "default", *names]).size().reset_index(name="n")
    asked = DECISIONS | {"bad_payer": "default=1", "features": names}

    def figures(found):
        drivers = sorted((it for it in found.drivers if it.group == "Black"), key=lambda it: it.feature)
        return [found.driver_fit.r_squared, *(it for d in drivers for it in (d.share, d.proxy_auc, d.repayment_auc))]

    found = figures(investigate(counted.sample(frac=1, random_state=seed), **asked, count="n"))
    expected = figures(investigate(frame, **asked))
    assert found[0] == pytest.approx(expected[0])
    assert found == pytest.approx(expected, abs=0.015)


def test_contributions_to_points_are_rescaled_only_where_that_fits_almost_exactly():
    frame = portfolio().assign(z=lambda it: 0.9 * it["area"] + 0.4 * np.random.default_rng(9).normal(size=len(it)))
    frame = frame.assign(points=600 - 30 * (frame["area"] + frame["z"]), own_area=-30 * frame["area"])
    frame = frame.assign(unit_area=frame["area"], unit_z=frame["z"])
    asked = DECISIONS | {"score": "points", "score_means": "points", "confirm_direction": True}
    means = frame.groupby("race")[["own_area", "points"]].mean()
    part, gap = means.loc["White"] - means.loc["Black"]
    partial = investigate(frame, **asked, features="area", contributions="own_")
    whole = investigate(frame, **asked, features="area,z", contributions="unit_")
    assert [shares(each, "Black")["area"] for each in (partial, whole)] == pytest.approx([part / gap] * 2)
    assert "contributions-rescaled" not in codes(partial)
    assert "multiplied by 30," in " ".join(whole.notes)


def test_a_gap_that_a_proxy_explains_is_no_all_clear_and_one_that_remains_is_named():
    frame, random = portfolio(20_000), np.random.default_rng(5)
    chance = expit(1 - frame["area"] - 0.3 * (frame["sex"] == "male"))
    frame["decision"] = np.where(random.random(len(frame)) < chance, "approved", "declined")
    asked = {"approved": "decision=approved", "groups": ["race", "sex"], "reference": "sex=female"}
    gap, remains, _ = investigate(frame, **asked, controls="area,debt_ratio").finding
    pair = frame[frame["race"].isin(["Black", "White"])]
    auc = stats.mannwhitneyu(*(pair["area"][pair["race"] == it] for it in ("Black", "White"))).statistic
    auc /= pair["race"].value_counts().prod()
    assert gap.startswith("By race")
    assert "could be chance" in remains
    assert float(remains.partition("area may be a proxy, since it tells the groups apart (AUC ")[2][:4]) == (
        pytest.approx(auc, abs=0.01)
    )
    assert 'against "male" remains after the controls' in remains


def test_a_registered_version_gives_the_cutoff_the_attributes_and_who_counts():
    register(where=["product=card"])
    frame, asked = portfolio(), {"score": "pd", "bad_payer": "default=1", "model": MODEL, "model_version": "1"}
    found, evidence = investigate(frame, **asked), fairpolicy.measure(frame, **asked)
    assert list(found.references) == ["sex", "race", "age"]
    assert found.rows == evidence.rows
    black = frame[(frame["race"] == "Black") & (frame["product"] == "card")]
    assert one(found, "Black").value == pytest.approx((black["pd"] <= 0.4).mean())
    assert one(investigate(frame, **asked, cutoff=0.2), "Black").value == pytest.approx((black["pd"] <= 0.2).mean())


def test_only_names_that_are_groups_are_said_to_be_favoured_or_references():
    evidence = fairpolicy.measure(portfolio(), approved="decision=approved", groups=["race", "age:62"])

    def said(favoured, references):
        named = {"may_be_favoured": {"age": favoured}, "reference_groups": {"race": references}}
        write_yaml("bank.yaml", {"policy": "bank", "extends": "credit-decisions", "evidence": named})
        caveats = fairpolicy.check(evidence, "bank.yaml", record=False).caveats
        return {each.code: each.fields["groups"] for each in caveats if "groups" in each.fields}

    assert said("62 and over", "white") == {"reference-groups": ["white"], "may-be-favoured": ["62 and over"]}
    assert said("62+", ["White", "Asain"]) == {"reference-groups": ["White"]}
