"""Which rows count, and which outcomes: where, by, id, booked, opened and odds, against pandas."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from counts import causes
from tables import NAMED, applications, figures, load_into_postgres

import fairpolicy
from fairpolicy import InputError, Project

TABLE = applications(3000).assign(
    product=np.resize(["card", "Loan ", "loan", "mortgage", None], 3000),
    status=np.resize(["booked", "booked", "not taken up"], 3000),
    opened=pd.date_range("2024-01-01", periods=3000, freq="6h").strftime("%Y-%m-%d"),
)
LOANS = TABLE["product"].str.strip().str.lower() == "loan"
MATURING = {"opened": "opened", "matures_after": 12, "as_of": date(2026, 1, 31)}


def measured(frame=TABLE, **more):
    return fairpolicy.measure(frame, **NAMED | more)


def counts(evidence):
    return evidence.by_group[["rows", "approved", "good", "bad"]].to_dict()


def results(evidence):
    return {it.rule: it for it in fairpolicy.check(evidence, "credit-fairness", record=False).results}


def test_where_equals_a_file_of_those_rows_and_the_verdict_says_so():
    selected = measured(where="product=LOAN")
    assert selected.attributes == measured(TABLE[LOANS]).attributes
    assert sum(each.rows for each in selected.rows.left_out) == (~LOANS).sum()
    assert "product" in " ".join(fairpolicy.check(selected, record=False).notes)


def test_a_selection_that_nobody_meets_is_refused():
    with pytest.raises(InputError, match="laon"):
        measured(where="product=laon")


def test_each_segment_equals_its_own_rows_and_the_total_is_unchanged():
    evidence = measured(by="product")
    assert counts(evidence) == counts(measured())
    segments = {each.name.lower(): each.name for each in evidence.segments}
    assert sorted(segments) == ["card", "loan", "mortgage", "not known"]
    loans = fairpolicy.Evidence.model_construct(**vars(evidence.of_segment(segments["loan"])))
    assert counts(loans) == counts(measured(TABLE[LOANS]))


def test_a_gap_in_each_product_fails_though_it_vanishes_in_the_total():
    rows = [("a", "card", 900, 100), ("b", "card", 3000, 1000), ("a", "loan", 2600, 1400), ("b", "loan", 500, 500)]
    frame = pd.DataFrame(rows, columns=["g", "product", 1, 0]).melt(["g", "product"], var_name="d", value_name="n")
    columns = {"approved": "d=1", "groups": "g", "count": "n"}
    assert results(fairpolicy.measure(frame, **columns))["demographic-parity"].value == 0
    verdict = fairpolicy.check(fairpolicy.measure(frame, **columns, by="product"), record=False)
    failed = [it.segment for it in verdict.results if (it.rule, it.outcome) == ("demographic-parity", "fail")]
    assert failed == ["card", "loan"]


def test_one_blank_cell_is_no_segment_to_judge():
    frame = TABLE.assign(product=TABLE["product"].fillna("card").mask(TABLE.index == 20))
    verdict = fairpolicy.check(measured(frame, by="product"), record=False)
    assert {it.segment.lower() for it in verdict.results if it.segment} == {"card", "loan", "mortgage"}


def test_ids_that_span_segments_are_refused():
    with pytest.raises(InputError, match="3,000 ids occur in several segments"):
        measured(pd.concat([TABLE.assign(product="card"), TABLE.assign(product="loan")]), id="id", by="product")


def test_the_searches_count_the_configured_id_once_too():
    project, monthly = Project(config={"columns": NAMED | {"groups": "sex"}, "monitor": {"id": "id"}}), [TABLE] * 3
    assert project.remediate(pd.concat(monthly)).candidates == project.remediate(TABLE).candidates
    assert project.training_weights(pd.concat(monthly)).weights == project.training_weights(TABLE).weights


def test_declines_coded_as_defaults_show_in_the_scores_under_another_cutoff():
    frame = applications(20_000)
    frame["default"] = frame["default"].mask(frame.pd > 0.3, 1)
    result = results(measured(frame, approved=None, cutoff=0.15, groups="sex"))["equal-opportunity"]
    assert (result.outcome, "record a decline as a default" in result.message) == ("inconclusive", True)


def test_a_search_with_no_decisions_asks_outcomes_only_of_those_whom_it_approves():
    frame = applications(20_000)
    frame["default"] = frame["default"].mask(frame.pd > frame.pd.quantile(0.85))
    columns = NAMED | {"approved": None, "groups": "sex"}
    best = fairpolicy.remediate(frame, **columns, approve_at_most=0.7).candidates[0]
    checked = results(fairpolicy.measure(frame, **columns, cutoff=best.cutoff))
    [found] = [it for it in best.results if it.rule == "calibration-bias"]
    assert found.outcome == checked["calibration-bias"].outcome == "pass"


def test_an_applicant_on_twelve_rows_counts_once_and_has_defaulted_if_any_row_says_so():
    earlier = TABLE.assign(default=TABLE.default * 0)
    monthly = pd.concat([earlier] * 6 + [TABLE] + [earlier] * 5).sample(frac=1, random_state=0)
    assert measured(monthly, id="id").attributes == measured().attributes
    assert measured(monthly).rows.used == 12 * measured().rows.used
    project = Project(config={"columns": NAMED, "monitor": {"id": "id"}})
    assert project.measure(monthly).attributes == measured().attributes


def test_which_row_stands_for_an_id_does_not_depend_on_how_the_file_is_spelt():
    frame = TABLE.assign(id=TABLE.id % 1000, sex=np.resize(TABLE.sex[:1000], 3000)).iloc[10:]
    respelt = frame.assign(pd=frame.pd.map("{:.8e}".format), decision=frame.decision.str.upper(), sex=" " + frame.sex)
    respelt[::-1].to_csv("respelt.csv", index=False)
    assert counts(measured("respelt.csv", id="id", groups="sex")) == counts(measured(frame, id="id", groups="sex"))


def test_young_and_unbooked_loans_have_no_outcome_whatever_the_file_says():
    young = TABLE.opened > "2025-01-31"
    assert counts(measured(**MATURING)) == counts(measured(TABLE.assign(default=TABLE.default.mask(young))))
    unbooked = TABLE.status != "booked"
    assert counts(measured(booked="status=booked")) == counts(
        measured(TABLE.assign(default=TABLE.default.mask(unbooked)))
    )


def test_loans_are_as_old_as_they_are_today_unless_a_day_is_named():
    project = Project(config={}, clock=lambda: datetime(2026, 1, 31, 12, tzinfo=UTC))
    today = project.measure(TABLE, **NAMED, opened="opened", matures_after=12)
    assert (today.settings.columns.as_of, counts(today)) == (MATURING["as_of"], counts(measured(**MATURING)))


@pytest.mark.parametrize(
    ("lacking", "explained_by"),
    [
        (TABLE.opened > "2025-01-31", MATURING),
        (TABLE.status != "booked", {"booked": "status=booked"}),
        (TABLE.id % 2 == 0, {"outcomes_sampled": True}),
    ],
    ids=["young", "not taken up", "a sample"],
)
def test_missing_outcomes_are_inconclusive_until_they_are_explained(lacking, explained_by):
    frame = TABLE.assign(default=TABLE.default.mask(lacking))
    assert "missing-outcomes" in causes(results(measured(frame, groups="sex"))["calibration-bias"])
    assert "missing-outcomes" not in causes(results(measured(frame, groups="sex", **explained_by))["calibration-bias"])


def test_odds_turn_points_into_the_probabilities_that_made_them():
    frame = TABLE[TABLE.pd.between(0.001, 0.999)].iloc[10:]
    points = 600 + 20 * np.log2((1 - frame.pd) / frame.pd / 30)
    expected = measured(frame).by_group[["expected_calibration_error", "observed_minus_predicted"]]
    for means, scale, score in (("points", "600:30:20", points), ("risk", "400:30:20", 1000 - points)):
        found = measured(frame.assign(pd=score), score_means=means, odds=scale).by_group[expected.columns]
        pd.testing.assert_frame_equal(found, expected, atol=1e-3)


def test_a_risk_score_approves_at_and_under_its_cutoff():
    frame = pd.DataFrame({"decile": np.resize(range(1, 11), 400), "g": np.repeat(["a", "b"], 200)})
    evidence = fairpolicy.measure(frame, score="decile", score_means="risk", cutoff=4, groups="g")
    assert evidence.by_group["approved"].tolist() == [80, 80]


EVERYTHING = {"where": "product=card,loan", "by": "product", "id": "id", "booked": "status=booked"} | MATURING
POINTS = {"score": "history", "score_means": "points", "odds": "600:10:50", "unknown": "history=600"}


@pytest.mark.parametrize("engine", ["csv", "postgres_url", "spark"])
def test_every_engine_gives_the_same(engine, request):
    frame = pd.concat([TABLE, TABLE.iloc[:500]], ignore_index=True)
    if engine == "csv":
        frame.to_csv(source := "rows.csv", index=False)
    elif engine == "spark":
        frame.to_parquet("rows.parquet")
        source = request.getfixturevalue(engine).read.parquet(str(request.getfixturevalue("tmp_path") / "rows.parquet"))
    else:
        load_into_postgres(url := request.getfixturevalue(engine), frame)
        source = f"{url}#applications"
    assert figures(measured(source, **EVERYTHING, **POINTS)) == figures(measured(frame, **EVERYTHING, **POINTS))
