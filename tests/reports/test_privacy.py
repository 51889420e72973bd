"""No figure on fewer than ten people is shown, or can be worked out."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from counts import bank_policy, decisions, evidence_of, outcomes, verdict_on
from hypothesis import given, settings
from hypothesis import strategies as st
from ledgers import succeed
from pages import EVERYTHING, dashboard, decision_log, page, saved, watch
from running import shared

import fairpolicy
from fairpolicy.engine.messages.headline import headline
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.summary import describe_gaps
from fairpolicy.evidence.portfolio import generate_portfolio
from fairpolicy.reports.suppression.redacted_verdict import redacted_verdict
from fairpolicy.reports.suppression.redacted_view import redact
from fairpolicy.reports.suppression.score_bins import points_to_hide
from fairpolicy.schemas.base import Note

PEOPLE = st.sampled_from([0, 1, 3, 6, 9, 10, 40, 500])


def small_sums(table, hidden, lines):
    """By linear algebra, each set of hidden cells with under ten people whose sum the totals of `lines` give."""
    cells = [cell for cell in hidden if table[cell]]
    known = np.array([[cell in line for cell in cells] for line in lines], dtype=float)
    small = [cell for cell in cells if table[cell] < 10]
    for chosen in (each for size in (1, 2, 3) for each in combinations(small, size)):
        if sum(table[cell] for cell in chosen) < 10:
            wanted = [cell in chosen for cell in cells]
            if np.linalg.matrix_rank(np.vstack([known, wanted])) == np.linalg.matrix_rank(known):
                yield chosen


@settings(max_examples=400)
@given(st.integers(2, 4).flatmap(lambda n: st.lists(st.lists(PEOPLE, min_size=n, max_size=n), min_size=2, max_size=4)))
def test_subtraction_gives_nothing_that_the_totals_alone_do_not(grid):
    table = {(f"g{r}", c): people for r, row in enumerate(grid) for c, people in enumerate(row) if sum(row) >= 10}
    hidden = points_to_hide(table)
    assert {cell for cell, people in table.items() if 0 < people < 10} <= hidden
    lines = [{cell for cell in table if name in cell} for at in range(4) for name in (at, f"g{at}")]
    assert set(map(frozenset, small_sums(table, hidden, lines))) <= set(map(frozenset, small_sums(table, table, lines)))
    assert bool(hidden) == any(0 < people < 10 for people in table.values())


def test_hiding_the_small_cell_alone_would_not_do():
    table = dict(zip(product("ab", (1, 2)), (3, 50, 60, 70), strict=True))
    lines = [{cell for cell in table if name in cell} for name in ("a", "b", 1, 2)]
    assert list(small_sums(table, {("a", 1)}, lines))
    assert points_to_hide(table) == set(table)


@pytest.mark.parametrize("kind", ["release", "model-card", "datasheet"])
def test_a_page_is_the_same_whoever_of_a_small_group_was_approved(kind):
    def made(tiny_approved):
        found = evidence_of(decisions(large=(1800, 2000), middle=(600, 1000), tiny=(tiny_approved, 7)))
        # The factor that widens a gap's interval is resampled from all groups, so it moves with any count.
        attribute = found.attributes[0].but(widening={"approval_rate": 1.2})
        attribute = attribute.but(gaps=describe_gaps(AttributeCounts.of(attribute)))
        saved(found.but(data=found.data.but(sha256="0" * 64), attributes=[attribute]))
        shown = page(kind)
        return shown, shown.source.partition("Evidence bundle")[0]

    (shown, first), (_, second) = made(5), made(6)
    assert first == second
    assert {name: cells[:2] for name, cells in shown.tables["Decisions by group"].items()} == {
        "large": ["2,000", "1,800"],
        "middle": ["1,000", "600"],
        "1 small group": ["fewer than 10", "withheld"],
        "All applicants": ["3,007", "withheld"],
    }
    assert "has 7" not in shown.text


CASES = {
    "few-bad-payers": outcomes(Black=(300, 500, 2, 8), White=(3400, 4000, 60, 150)),
    "few-blank-bad-payers": outcomes(female=(700, 1000, 40, 120), male=(930, 1200, 40, 120), **{"": (180, 200, 2, 6)}),
    "set-aside-and-blanks": outcomes(
        Joint=(950, 1000, 90, 150), female=(900, 1200, 50, 130), male=(910, 1200, 50, 130), **{"": (1, 2, 0, 0)}
    ),
    "group-of-three": outcomes(female=(950, 1200, 60, 140), male=(930, 1200, 60, 140), **{"non-binary": (0, 3, 0, 0)}),
}


@pytest.fixture(params=["built", "shared"])
def case(request):
    """Saves the evidence of a case, from the counts above or from its file."""

    def save(name):
        if request.param == "built":
            return saved(evidence_of([each for each in CASES[name] if each[-1]]))
        columns = {"approved": "decision=approved", "good_payer": "default=0", "count": "n", "groups": ["group"]}
        return saved(fairpolicy.measure(shared(f"cases/pages/{name}.csv"), **columns))

    return save


def figure_of(report, rule):
    (title,) = (each.title for each in load_policy("credit-fairness").rules if each.id == rule)
    return report.tables[title]["group"][1].split()[0]


@pytest.mark.parametrize("kind", ["release", "model-card"])
def test_few_bad_payers_hide_neither_the_good_payers_rate_nor_the_failure(case, kind):
    case("few-bad-payers")
    report = page(kind)
    assert '60.0% for "Black" and 85.0% for "White"' in report.text.replace("Hispanic", "White")
    assert figure_of(report, "equal-opportunity") == "0.250"
    tpr, *others = report.tables["Outcomes by group"]["Black"]
    assert (tpr.split()[0], others) == ("60.0%", ["withheld"] * 3)
    # The good payers times their rate, taken off the approved, would give the bad payers who were approved.
    assert page("datasheet").tables["Support by group"]["Black"][1:3] == ["withheld", "fewer than 10"]


def test_few_bad_payers_among_the_blanks_change_no_gap(case):
    case("few-blank-bad-payers")
    report = page("release")
    assert figure_of(report, "equal-opportunity") == "0.075"
    assert report.tables["The widest TPR and FPR gaps"]["TPR by group"][1].startswith("0.075")
    assert report.tables["Outcomes by group"]["Not known"][1] == "withheld"


def test_a_group_that_is_set_aside_stays_out_of_every_gap(case):
    case("set-aside-and-blanks")
    bank_policy("evidence:\n  set_aside: [{attribute: group, group: Joint, reason: Two people apply together}]")
    report = page("release", "--policy", "bank.yaml", "--previous", "evidence.json")
    assert figure_of(report, "equal-opportunity") == "0.008"
    assert report.tables["The widest TPR and FPR gaps"]["TPR by group"][1].startswith("0.008")
    assert report.tables["Gaps by group"]["TPR gap"][:2] == ["0.008", "0.008"]
    assert "not known for fewer than 10 applicants" in report.text


@pytest.mark.parametrize("kind", ["release", "model-card", "datasheet"])
def test_a_failure_that_turns_on_three_people_stands_without_its_figure_or_their_name(case, kind):
    case("group-of-three")
    report = page(kind)
    assert "non-binary" not in report.source
    assert " 0.0%" not in report.text.replace("Share, drawn 0%", "")
    if kind != "datasheet":
        assert "misses credit-fairness" in report.text
        assert "is withheld: it rests on fewer than 10 people" in report.text


@pytest.mark.parametrize(("each", "is_told"), [(4, False), (5, True)])
def test_that_all_were_declined_is_told_only_of_ten_or_more(each, is_told):
    """Those whose group is set aside or not known are not compared, so they are no cover."""
    saved(evidence_of(decisions(a=(0, each), b=(0, each), Joint=(400, 500), **{"": (40, 50)})))
    bank_policy("evidence:\n  set_aside: [{attribute: group, group: Joint, reason: Two people apply together}]")
    text = page("release", "--policy", "bank.yaml").text
    assert ("Every applicant compared was declined" in text) == is_told
    assert ("The reason is withheld: it rests on fewer than 10 people." in text) != is_told


@pytest.mark.parametrize(("rows", "told"), [(9, "some of its recorded decisions differ"), (10, "decisions 10 differ")])
def test_a_few_decisions_against_the_cut_off_are_not_counted(rows, told):
    evidence = evidence_of(decisions(a=(800, 1000), b=(800, 1000)))
    evidence = evidence.but(rows=evidence.rows.but(against_cutoff=rows))
    verdict, policies = verdict_on(evidence), [load_policy("credit-fairness")]
    note = Note.of("other-decisions", registered=0.12, found=[f"{rows} differ from what it gives"])
    verdict = verdict.but(results=[verdict.results[0].but(statements=[note])])
    assert told in redacted_verdict(verdict, redact(evidence, [], policies), policies).results[0].message


def test_a_page_that_withholds_a_breach_does_not_say_that_nobody_is_harmed():
    warned = "{id: four-fifths, warning: true}, {id: demographic-parity, warning: true}"
    policy = bank_policy(f"rules: [{warned}]")
    evidence = evidence_of(outcomes(a=(900, 1000, 100, 200), b=(900, 1000, 100, 200)) + decisions(c=(0, 9)))
    verdict = verdict_on(evidence, policy)
    assert headline(verdict).endswith("The policy makes that only a warning.")
    shown = redacted_verdict(verdict, redact(evidence, verdict.results, [policy]), [policy])
    assert headline(shown) == "The evidence is not enough for a pass."


def test_a_small_segment_is_not_said_to_be_all_declined():
    rows = [(group, "card", approved, 500) for group in "ab" for approved in (0, 1)]
    rows += [("a", "yacht", 0, 3), ("b", "yacht", 0, 4)]
    frame = pd.DataFrame(rows, columns=["group", "product", "approved", "n"])
    saved(fairpolicy.measure(frame, approved="approved=1", groups=["group"], count="n", by="product"))
    text = page("release").text
    assert "Every applicant compared" not in text
    assert "The reason is withheld" in text


@pytest.mark.parametrize("kind", ["release", "model-card"])
def test_a_small_group_that_is_set_aside_is_not_named(kind):
    saved(evidence_of(decisions(a=(800, 1000), b=(800, 1000), Joint=(40, 50), Inuit=(0, 3))))
    aside = "{attribute: group, group: inuit, reason: Few}, {attribute: group, group: Joint, reason: Two people}"
    bank_policy(f"evidence:\n  set_aside: [{aside}]")
    report = page(kind, "--policy", "bank.yaml")
    assert "inuit" not in report.source.lower()
    assert "than in credit-fairness: a group of group with fewer than 10 applicants is set aside." in report.text
    assert 'than in credit-fairness: the group "Joint" of group is set aside.' in report.text


@pytest.mark.parametrize("groups", [["race"], ["race", "sex"]])
@pytest.mark.parametrize("approved", [1250, 2050])
def test_three_people_do_not_hide_a_breach_between_large_groups(groups, approved):
    """A second attribute gives the total away, so some figure must go as cover. It is not one of the breach."""
    counts = [("W", 1, 2075), ("W", 0, 425), ("B", 1, approved), ("B", 0, 2500 - approved)]
    rows = [(*each, sex) for each in counts for sex in "FM"] + [("Inuit", 0, 3, "F")]
    frame = pd.DataFrame(rows, columns=["race", "approved", "n", "sex"])
    saved(fairpolicy.measure(frame, approved="approved=1", groups=groups, count="n"))
    report = page("release")
    assert "The figure for the approval rate is withheld: it rests on fewer than 10 people." in report.text
    assert "Inuit" not in report.source
    told = 'Among the groups that are shown: The approval rate is 50.0% for "B" and 83.0% for "W": a'
    if approved == 1250:
        assert f"{told} ratio of 0.602, which is 0.198 under the limit of 0.80." in report.text
        assert f"{told} gap of 0.330, which is 0.230 over the limit of 0.10." in report.text
    else:
        assert "Among the groups that are shown" not in report.text


def test_a_small_group_of_the_previous_version_is_not_named():
    saved(evidence_of(decisions(a=(800, 1000), b=(400, 500), Romani=(0, 3))), "before.json")
    saved(evidence_of(decisions(a=(800, 1000), b=(400, 500))))
    report = page("release", "--previous", "before.json")
    assert "one bundle lacks a group of fewer than 10" in report.text
    assert "Romani" not in report.source
    assert report.tables["Gaps by group"]["Approval gap"][:2] == ["\N{EN DASH}", "0.000"]


def test_the_unknown_of_another_table_do_not_cover_a_small_group():
    """One applicant is under 25, and the same 26 have no age in both attributes."""
    succeed("evidence", shared("data/hmda_2024_register.csv"), "--preset", "hmda", "-o", "evidence.json")
    tables = page("release").tables
    by_age = tables["Decisions by applicant_age"]
    elsewhere = [rows["Not known"] for name, rows in tables.items() if name.startswith("Decisions by applicant_age")]
    assert len(elsewhere) == 2
    assert len({tuple(each) for each in elsewhere}) == 1
    assert by_age["1 small group"][:2] == ["fewer than 10", "withheld"]
    assert by_age["45-54"][0] == "304"
    assert tables["Decisions by derived_sex"]["Female"][:2] == ["195", "130"]


@pytest.mark.parametrize("kind", ["release", "model-card", "datasheet"])
def test_a_file_of_eight_shows_no_figure(kind):
    saved(evidence_of(outcomes(a=(2, 3, 0, 1), b=(1, 2, 1, 2))))
    shown = page(kind)
    assert "%" not in shown.text.replace("95%", "")
    assert "withheld" in shown.text


def test_no_diagram_has_a_small_bin():
    frame = pd.DataFrame(generate_portfolio(4000))
    measured = saved(fairpolicy.measure(frame, groups=["race"], **EVERYTHING))
    assert any(each.rows < 10 for group in measured.attributes[0].groups for each in group.reliability)
    plots = page("release").plots()
    assert len(plots) == 4
    for plot in plots:
        counts = [int(each.text.replace(",", "")) for each in plot.find(".//*[@class='counts']")]
        assert min(counts) >= 10
        assert len(counts) == len(list(plot.iter("circle"))) == plot.get("aria-label").count("predicted")


def test_a_dashboard_is_the_same_whoever_was_approved_on_a_thin_day(tmp_path, monkeypatch):
    """Two decisions change, so that the total of the group stays as it was."""

    def made(flip):
        (tmp_path / str(flip)).mkdir()
        monkeypatch.chdir(tmp_path / str(flip))
        frame = decision_log("2026-07-01", 5, 600).reset_index(drop=True)
        day = frame["time"].dt.day
        frame = frame.drop(frame[(day == 3) & (frame["race"] == "Black")].index[4:])
        sizes = frame[frame["race"] == "Black"].groupby(day).size().drop(3)
        for when in (3, sizes.idxmin()):
            row = frame[(day[frame.index] == when) & (frame["race"] == "Black")].index[0]
            frame.loc[row, "decision"] = "approved" if (when == 3) ^ flip else "declined"
        watch(frame, columns={"approved": "decision=approved"}, groups=["race"])
        return dashboard()

    first, second = made(True), made(False)
    assert len(first.plots("Approval rate of")) == 2
    assert first.source.partition("Daily tallies")[0] == second.source.partition("Daily tallies")[0]
