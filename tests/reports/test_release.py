"""The release report says what the bundle and the ledger say."""

import json
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest
import releases
from counts import decisions, evidence_of, outcomes, split
from ledgers import log, succeed, unzip
from pages import DECISIONS, EVERYTHING, HOSTILE, THIRTY, TWO, bundle, page, saved
from releases import MODEL, UNFAIR_CUTOFF, check, register, write_yaml
from running import run, shared

import fairpolicy
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.evidence.portfolio import generate_portfolio


def with_interval(figure, form):
    text = f"{figure['value']:{form}} {figure['interval'][0]:{form}} to {figure['interval'][1]:{form}}"
    return text.replace("+0.000", "0.000")


@pytest.mark.parametrize("races", [TWO, THIRTY], ids=["2 groups", "30 groups"])
def test_every_figure_and_count_is_the_bundles(races):
    bundle(races, 40_000)
    report, stored = page("release"), json.loads(Path("evidence.json").read_text())
    tables = report.tables
    verdict = json.loads(run("check", "evidence.json", "--no-record", "--format", "json").stdout)
    judged = {each["attribute"]: each for each in verdict["results"] if each["rule"] == "equal-opportunity"}
    for attribute in stored["attributes"]:
        name = attribute["name"]
        assert len(tables[f"Decisions by {name}"]) == len(attribute["groups"]) + 1
        for group in [*attribute["groups"], stored["overall"] | {"name": "All applicants"}]:
            counts, metrics = {key: f"{value:,}" for key, value in group["counts"].items()}, group["metrics"]
            decided, repaid, scored, support = (
                tables[f"{title} by {name}"][group["name"]]
                for title in ("Decisions", "Outcomes", "Calibration", "Support")
            )
            rate = with_interval(metrics["approval_rate"], ".1%")
            assert decided[:4] == [counts["rows"], counts["approved"], counts["declined"], rate]
            rates = ("true_positive_rate", "false_positive_rate", "bad_rate_among_approved", "accuracy")
            assert repaid == [with_interval(metrics[each], ".1%") for each in rates]
            assert scored == [
                with_interval(metrics["observed_minus_predicted"], "+z.3f"),
                with_interval(metrics["expected_calibration_error"], ".3f"),
                f"{group['ece_noise_floor']:.3f}",
                with_interval(metrics["brier_score"], ".3f"),
            ]
            assert [each.split()[0] for each in support[:3]] == [counts["rows"], counts["good"], counts["bad"]]
        gaps = tables["The widest TPR and FPR gaps"]
        assert gaps[f"TPR by {name}"][1] == with_interval(judged[name], ".3f")
        assert gaps[f"FPR by {name}"][1] == with_interval(attribute["gaps"]["false_positive_rate_difference"], ".3f")
    assert stored["data"]["sha256"] in report.text
    assert sha256(Path("evidence.json").read_bytes()).hexdigest() in report.text
    assert not Path(".fairpolicy").exists()


def points_of(plot):
    """Predicted and observed, in turn, as a reader takes them from the axes."""

    def reading(side, at, place):
        (a, first), *_, (b, last) = (
            (float(each.get(at)), float(each.text.removesuffix("%")) / 100)
            for each in plot.findall(f".//*[@class='axis {side}']/g/text")
        )
        return first + (float(place) - a) / (b - a) * (last - first)

    dots = plot.iter("circle")
    return [it for dot in dots for it in (reading("bottom", "x", dot.get("cx")), reading("left", "y", dot.get("cy")))]


def test_a_diagram_draws_the_bundles_points():
    group = bundle(rows=400_000).attributes[1].groups[0]
    (plot,) = page("release").plots(f"{group.name}:")
    expected = [v for each in group.reliability for v in (each.predicted, each.observed)]
    assert points_of(plot) == pytest.approx(expected, abs=0.001)
    assert [each.text for each in plot.find(".//*[@class='counts']")] == [
        f"{each.rows:,}" for each in group.reliability
    ]


def few_defaults():
    """Ten scores from 0.1% to 6%, each held by 1,000 of each group. Two in a hundred default."""
    risks = [0.001, 0.003, 0.005, 0.008, 0.011, 0.015, 0.022, 0.031, 0.044, 0.06]
    return risks, [
        (group, int(risk < 0.04), repaid, 1 - risk, 1000 - bad if repaid else bad)
        for group, more in (("a", 0), ("b", 5))
        for risk in risks
        for bad in [round(risk * 1000) + more]
        for repaid in (0, 1)
    ]


def test_the_axes_of_a_diagram_follow_the_scores():
    saved(evidence_of(few_defaults()[1]))
    report = page("release")
    (plot,) = report.plots("b:")
    assert points_of(plot) == pytest.approx([0.98, 0.975], abs=1e-4)
    assert min(float(each.text[:-1]) for each in plot.findall(".//*[@class='axis left']/g/text")) >= 95
    assert "--equal-count-bins" in report.text


def test_bins_of_equal_count_draw_a_curve_where_few_default_and_change_no_verdict():
    risks, rows = few_defaults()
    plain = evidence_of(rows)
    columns = plain.settings.columns.model_dump(exclude_defaults=True)
    binned = saved(fairpolicy.measure("counts.csv", **columns, equal_count_bins=True))
    assert (binned.overall, binned.attributes) == (plain.overall, plain.attributes)
    assert "equal_count" not in evidence_json(plain)
    (plot,) = page("release").plots("b:")
    expected = [share for risk in reversed(risks) for share in (1 - risk, 0.995 - risk)]
    assert points_of(plot) == pytest.approx(expected, abs=1e-4)

    first, second = binned.equal_count_bins
    one, two, *rest = second.cells
    for edited in (
        [],
        [first, first, second],
        [first, second.but(cells=first.cells)],
        [first, second.but(cells=[one.but(bin=11), two, *rest])],
        [first, second.but(cells=[one.but(rows=one.rows + 50, weight=one.rows, squared_weight=one.rows), two, *rest])],
        [first, second.but(cells=[one.but(squared_score_sum=0), two, *rest])],
    ):
        saved(binned.but(equal_count_bins=edited))
        assert "equal_count_bins: the figures disagree with the counts" in run("check", "evidence.json").stderr
    saved(binned.but(settings=plain.settings))
    assert "not what the settings ask for" in run("check", "evidence.json").stderr


def test_bins_of_equal_count_need_probabilities():
    evidence_of(decisions(a=(80, 100), b=(70, 100)))
    result = run("evidence", "counts.csv", "--approved", "approved=1", "--group", "group", "--equal-count-bins")
    assert (result.exit_code, "--equal-count-bins needs outcomes" in result.stderr) == (2, True)


def test_the_opening_names_the_harm_and_lays_out_the_rules_by_attribute():
    saved(evidence_of(decisions(a=(800, 1000), b=(500, 1000))))
    report = page("release", "--policy", "credit-decisions")
    assert 'applicants in "b" are approved 30.0 percentage points less often than those in "a".' in report.text
    assert list(report.tables["Rules by attribute"].values()) == [["Fail 0.625"], ["Fail 0.300"]]
    assert report.text.count("Not met") == 1


def test_the_headline_of_a_page_tells_nothing_of_a_small_group():
    saved(evidence_of(decisions(a=(950, 1000), b=(940, 1000), Tiny=(0, 9))))
    assert '"Tiny" are approved 95.0' in " ".join(run("check", "evidence.json", "--no-record").stdout.split())
    report = page("release")
    assert "By group, a group is beyond the limit of four-fifths." in report.text
    assert "Tiny" not in report.source


def test_the_verdict_and_each_result_are_those_of_check():
    bundle()
    report = page("release")
    verdict = json.loads(run("check", "evidence.json", "--no-record", "--format", "json").stdout)
    assert report.text.index("misses credit-fairness") < report.text.index("Not met") < report.text.index("Each rule")
    for result in (each for each in verdict["results"] if each.get("interval")):
        _, figure, outcome = report.tables[result["title"]][result["attribute"]]
        assert figure == with_interval(result, ".3f")
        assert (
            outcome.lower()
            == ("reported" if result.get("limit") is None else result["outcome"]) + " marginal" * result["marginal"]
        )
        assert result["outcome"] != "fail" or result["message"] in report.text
    assert "`fairpolicy" not in report.text


def test_real_data():
    options = ["--good-payer", "default=0", "--score", "pd", "--score-means", "default", "--cutoff", "0.25"]
    succeed("evidence", shared("data/taiwan_scored.csv"), *options, "--group", "age:25", "-o", "evidence.json")
    frame = pd.read_csv(shared("data/taiwan_scored.csv")).query("age < 25")
    row = page("release").tables["Decisions by age"]["under 25"]
    assert row[:2] == [f"{len(frame):,}", f"{(frame['pd'] <= 0.25).sum():,}"]


def test_decisions_alone_and_rows_left_out():
    frame = pd.DataFrame(generate_portfolio(5000))
    frame.loc[:99, "decision"] = "withdrawn"
    saved(fairpolicy.measure(frame, groups=["sex"], declined="decision=declined", **DECISIONS))
    report = page("release")
    assert list(report.tables["Rows read and used"].values()) == [["5,000"], ["100"], ["4,900"]]
    assert "Inconclusive" in report.text
    assert "no repayment outcomes" in report.text
    assert not report.plots()


def test_outcomes_of_a_sliver_of_the_declined_give_no_rate():
    rows = outcomes(a=(800, 810, 100, 112), b=(700, 712, 90, 101)) + split("a", None, None, 0, 900)
    saved(evidence_of(rows + split("b", None, None, 0, 900)))
    report = page("release")
    assert "few declined known" in report.tables["Outcomes by group"]["a"][0]
    assert "The widest TPR" not in report.text


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(name):
    frame = pd.DataFrame(generate_portfolio(5000, races={name: 0.5, "b": 0.5}, penalty={name: 1}))
    identity = {"model": name, "model_version": name, "code_hash": name}
    saved(fairpolicy.measure(frame.rename(columns={"race": "<b>"}), groups=["<b>"], **EVERYTHING, **identity))
    report = page("release")
    assert name in report.tables["Decisions by <b>"]
    assert f"{name}, version {name}" in report.text
    assert len(report.plots(name)) == 1
    assert not report.tags & {"script", "img", "b"}


def test_with_a_ledger():
    trade_off = {
        "metric": "disparate_impact_ratio",
        "attribute": "race",
        "limit": 0.8,
        "bound": "at_least",
        "utility": "profit",
        "before": {"fairness": 0.78, "utility": 310.5, "cutoff": 0.12},
        "chosen": {"fairness": 0.95, "utility": 290.25, "cutoff": 0.4},
        "curve": [{"fairness": 0.7, "utility": 200}, {"fairness": 0.95, "utility": 290.25}],
    }
    said = {"reason": "A gap by race.", "cost_in_utility": "Profit falls.", "trade_off": trade_off}
    register("1", UNFAIR_CUTOFF)
    check("1", cutoff=UNFAIR_CUTOFF)
    register("2", mitigation={"method": "common-cutoff", "settings": {"cutoff": 0.4}} | said)
    check("2")
    report = page("release")
    assert "scorecard 2 meets credit-fairness and credit-governance." in report.text
    assert "Closest to its limit: Good payers of every group" in report.text
    assert "Reason A gap by race. Cost Profit falls." in report.text
    assert report.tables["The choice"] == {"Before": ["0.12", "0.780", "310.5"], "Chosen": ["0.4", "0.950", "290.25"]}
    assert len(report.plots("Approval ratio by race")[0].findall(".//*[@class='dots chosen']/circle")) == 1
    ratios = [
        f"{each.attributes[1].gaps['disparate_impact_ratio'].value:.3f}"
        for each in (releases.evidence(cutoff=UNFAIR_CUTOFF), releases.evidence())
    ]
    change = f"{float(ratios[1]) - float(ratios[0]):+z.3f}"
    assert report.tables["Gaps by race"]["Approval ratio"] == [*ratios, change, "Better"]

    *_, verdict, archived = log()
    assert all(each in report.text for each in (verdict["hash"], verdict["files"]["policy-1.json"]))
    digest = sha256(report.path.read_bytes()).hexdigest()
    assert (archived["kind"], archived["version"], archived["files"]) == (
        "report",
        "2",
        {"release-report.html": digest},
    )
    succeed("ledger", "export", "-o", "audit.zip", "--model", MODEL)
    assert unzip()[f"files/{digest}.html"] == report.path.read_bytes()


def test_a_waiver_shows_with_the_value_that_it_covers():
    register("1", UNFAIR_CUTOFF)
    check(cutoff=UNFAIR_CUTOFF)
    terms = ["--approver", "Head of Model Risk", "--reason", "Until the retrain.", "--days", 30]
    succeed("waiver", "grant", MODEL, "1", "--rule", "four-fifths", "--attribute", "race", "--worst", 0.7, *terms)
    report = page("release")
    assert report.tables["Waivers"]["four-fifths, by race"][0] == "Until the retrain."
    _, value, outcome = next(rows for title, rows in report.tables.items() if "four-fifths" in title)["race"]
    ratio = releases.evidence(cutoff=UNFAIR_CUTOFF).attributes[1].gaps["disparate_impact_ratio"].value
    assert (value.split()[0], outcome.split()[0]) == (f"{ratio:.3f}", "Waived")


def test_a_page_says_where_the_recorded_verdict_differs():
    register()
    check()
    write_yaml("strict.yaml", {"policy": "strict", "rules": [{"id": "a", "metric": "accuracy", "at_least": 0.99}]})
    assert "was pass. This page judges" in page("release", "--policy", "strict.yaml").text


def test_a_page_that_cannot_be_archived_is_not_written(monkeypatch):
    register()
    check()
    monkeypatch.setenv("FAIRPOLICY_KEY", "lost.pem")
    assert run("report", "release", "evidence.json").exit_code == 2
    assert not list(Path().glob("*release-report*"))
    page("release", "--no-record")
    assert not log("--kind", "report")


@pytest.mark.parametrize("output", ["evidence.json", ".fairpolicy/ledger.db"])
def test_nothing_that_it_reads_is_overwritten(output):
    register()
    check()
    before = Path(output).read_bytes()
    assert run("report", "release", "evidence.json", "--format", "html", "-o", output).exit_code == 2
    assert Path(output).read_bytes() == before


def test_a_page_is_not_written_under_the_name_of_another_kind_of_file():
    check()
    Path("model-card.yaml").write_text("intended_use: A week of writing.")
    for name in ("model-card.yaml", "card.pdf"):
        result = run("report", "model-card", "evidence.json", "-o", name)
        assert (result.exit_code, "ends in .html or .md" in result.stderr) == (2, True)
    assert (Path("model-card.yaml").read_text(), Path("card.pdf").exists()) == (
        "intended_use: A week of writing.",
        False,
    )


def test_the_most_groups_stay_under_two_megabytes():
    bundle({f"Postal district {number}": 1 for number in range(500)}, 150_000)
    assert page("release").path.stat().st_size < 2_000_000
