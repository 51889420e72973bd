"""On the same counts, every command gives the same values and outcomes."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import Read

from fairpolicy import Project
from fairpolicy.core.formatting import beside_limit
from fairpolicy.evidence.metrics.registry import METRICS

CUTOFF = 0.3
COLUMNS = {
    "good_payer": "default=0",
    "bad_payer": "default=1",
    "score": "pd",
    "score_means": "default",
    "cutoff": CUTOFF,
    "groups": ["race", "sex"],
    "count": "n",
    "weight": "w",
    "weight_means": "sample",
    "confirm_direction": True,
}
WATCH = {"model": "m", "time": "time", "policy": "credit-fairness", "until": "2026-03-02"}


@st.composite
def counts(draw):
    """With weights, an unknown group, a small group and partial outcomes. No cell is too small for a page."""
    rows = []
    for race in ("A", "B", "C", "")[: draw(st.integers(2, 4))]:
        most = draw(st.sampled_from([15, 400, 4000]))
        weight, hidden = draw(st.sampled_from([1, 1, 2.5, 9])), draw(st.sampled_from([[], [], [0.5], [0.1, 0.5]]))
        for score in (0.1, 0.5):
            for default in (0, 1, *[None] * (score in hidden)):
                people = draw(st.integers(10, most))
                rows += [(race, sex, score, default, people, weight) for sex in ("female", "male")]
    return pd.DataFrame(rows, columns=["race", "sex", "pd", "default", "n", "w"])


def new_project():
    return Project(
        mkdtemp(dir="."), config={"policies": "credit-fairness"}, clock=lambda: datetime(2026, 4, 2, tzinfo=UTC)
    )


def as_log(frame):
    return frame.assign(time="2026-03-02T23:30:00Z")


def figures(results):
    return {(it.rule, it.attribute): (it.outcome, it.value and pytest.approx(it.value, abs=1e-9)) for it in results}


def assert_page_agrees(path, results):
    tables, measured = Read(path).tables, [each for each in results if each.value is not None]
    assert measured
    for result in measured:
        _, value, outcome = tables[result.title][result.attribute]
        assert value.split()[0] == beside_limit(result.value, result.limit), result.message
        assert result.outcome in outcome.lower() or (result.limit is None and "Reported" in outcome), result.message


@settings(max_examples=15)
@given(counts())
def test_check_the_search_the_pages_and_the_monitor_agree(frame):
    project = new_project()
    evidence = project.measure(frame, **COLUMNS)
    verdict = project.check(evidence, record=False)

    # The scores leave one cut-off to offer, which decides as the present one does.
    remedies = project.remediate(frame, approve_at_least=0.0001, approve_at_most=0.9999, **COLUMNS)
    assert figures(remedies.present.results) == figures(verdict.results)
    assert figures(remedies.candidates[0].results) == figures(verdict.results)

    assert_page_agrees(project.report(evidence).path, verdict.results)

    run = project.monitor(as_log(frame), **WATCH, **COLUMNS)
    page, _ = project.dashboard("2026Q1")
    assert_page_agrees(page.path, [each for each in verdict.results if METRICS[each.metric].measures])

    blind = {it.attribute for it in verdict.results if "unknown-groups" in [each.cause for each in it.obstacles]}
    assert not [each for each in run.watches if each.attribute in blind and each.state == "ok"]
    assert not (blind and run.outcome == "pass")


def test_a_tenth_of_the_rows_with_half_of_the_weight_and_no_race_passes_nowhere():
    rows = [
        (race, sex, score, default, int(people * share), weight)
        for race, people, weight in (("A", 45_000, 1), ("B", 45_000, 1), ("", 10_000, 9))
        for sex in ("female", "male")
        for score, default, share in ((0.1, 0, 0.72), (0.1, 1, 0.08), (0.5, 0, 0.1), (0.5, 1, 0.1))
    ]
    frame, project = pd.DataFrame(rows, columns=["race", "sex", "pd", "default", "n", "w"]), new_project()
    assert project.check(project.measure(frame, **COLUMNS)).outcome == "inconclusive"
    assert project.remediate(frame, **COLUMNS).candidates[0].cutoff_outcome == "inconclusive"
    assert project.monitor(as_log(frame), **WATCH, **COLUMNS).outcome == "inconclusive"


def test_the_order_of_the_policies_changes_no_figure():
    rows = [
        (race, "female", score, default, people, 1)
        for race in "AB"
        for score, default, people in ((0.1, 0, 900), (0.1, 1, 100), (0.5, 0, 150), (0.5, 1, 150), (0.5, None, 300))
    ]
    project = new_project()
    evidence = project.measure(pd.DataFrame(rows, columns=["race", "sex", "pd", "default", "n", "w"]), **COLUMNS)
    lax = "policy: lax\nextends: credit-fairness\nevidence: {outcome_balance_at_least: 0.1}"
    Path(project.folder, "lax.yaml").write_text(lax)

    def numbers(*policies):
        return sorted(
            Read(project.report(evidence, policy=policies).path).text.replace(",", " ").replace(".", " ").split()
        )

    for other in ("credit-fairness", "credit-governance"):
        assert numbers("lax.yaml", other) == numbers(other, "lax.yaml")
    assert project.compare(evidence, evidence, policy="lax.yaml").notes != project.compare(evidence, evidence).notes
