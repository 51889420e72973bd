"""No figure on fewer than ten people is shown, or can be worked out."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from counts import decisions, evidence_of, outcomes
from hypothesis import given, settings
from hypothesis import strategies as st
from ledgers import succeed
from pages import EVERYTHING, dashboard, decision_log, page, saved, watch
from running import shared

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio
from fairpolicy.reports.suppression.small_cells import to_hide, to_pool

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
    table = {(r, c): people for r, row in enumerate(grid) for c, people in enumerate(row) if sum(row) >= 10}
    hidden = to_hide({cell: (people,) for cell, people in table.items()})
    assert {cell for cell, people in table.items() if 0 < people < 10} <= hidden
    lines = [{cell for cell in table if cell[axis] == at} for axis in (0, 1) for at in range(4)]
    assert set(map(frozenset, small_sums(table, hidden, lines))) <= set(map(frozenset, small_sums(table, table, lines)))
    assert bool(hidden) == any(0 < people < 10 for people in table.values())


def test_hiding_the_small_cell_alone_would_not_do():
    table = dict(zip(product("ab", "xy"), (3, 50, 60, 70), strict=True))
    lines = [{cell for cell in table if name in cell} for name in "abxy"]
    assert list(small_sums(table, {("a", "x")}, lines))
    assert to_hide({cell: (people,) for cell, people in table.items()}) == set(table)


@given(st.lists(st.tuples(PEOPLE, PEOPLE), min_size=1, max_size=6))
def test_a_pool_is_large_enough_or_holds_everybody(counts):
    sizes = {f"group {number}": each for number, each in enumerate(counts)}
    pool = to_pool(sizes)
    assert not any(0 < each < 10 for name in sizes.keys() - pool for each in sizes[name])
    assert pool == set(sizes) or not any(0 < sum(sizes[name][side] for name in pool) < 10 for side in (0, 1))


def test_an_intersection_is_covered_against_its_parts():
    sizes = {f"{race} + {sex}": (300,) for race in "ABC" for sex in "fm"} | {"A + f": (4,), "C + f": (900,)}
    assert to_pool(sizes) == {"A + f", "A + m", "B + f", "B + m"}


@pytest.mark.parametrize("kind", ["release", "model-card", "datasheet"])
def test_a_page_is_the_same_whoever_of_a_pool_was_approved(kind):
    """The one approval moves between the tiny group and its partner, so no trace of it may show."""

    def made(tiny_approved):
        rows = decisions(large=(1600 - tiny_approved, 2000), middle=(790, 1000), tiny=(tiny_approved, 7))
        found = evidence_of(rows)
        saved(found.but(data=found.data.but(sha256="0" * 64)))
        shown = page(kind)
        return shown, shown.source.partition("Evidence bundle")[0]

    (shown, first), (_, second) = made(5), made(6)
    assert first == second
    assert {name: cells[:2] for name, cells in shown.tables["Decisions by group"].items()} == {
        "middle": ["1,000", "790"],
        "large and tiny (pooled)": ["2,007", "1,600"],
        "All applicants": ["3,007", "2,390"],
    }
    assert "has 7" not in shown.text


def test_a_failure_that_turns_on_a_tiny_group_stands_without_its_figure():
    saved(evidence_of(decisions(large=(1900, 2000), middle=(950, 1000), tiny=(0, 9))))
    report = page("release")
    assert "misses credit-fairness" in report.text
    assert "The figure is withheld" in report.text
    assert " 0.0%" not in report.text


def test_few_bad_payers_pool_the_outcomes_and_not_the_decisions():
    saved(evidence_of(outcomes(a=(900, 1000, 100, 300), b=(400, 500, 50, 200), c=(150, 200, 1, 4))))
    report = page("release")
    assert report.tables["Decisions by group"]["c"][:2] == ["204", "151"]
    assert list(report.tables["Outcomes by group"]) == ["b", "a and c (pooled)", "All applicants"]
    assert report.tables["Support by group"]["a and c (pooled)"][1:3] == ["1,200", "304"]
    assert "25.0% for" not in report.text.replace('25.0% for "b"', "")


def test_a_few_with_no_group_are_not_the_remainder():
    saved(evidence_of([*decisions(a=(800, 1000), b=(400, 500)), (None, 1, None, None, 3)]))
    report = page("release")
    assert report.tables["Decisions by group"]["a and not known (pooled)"][0] == "1,003"
    assert "not known for fewer than 10 applicants" in report.text


def test_the_unknown_of_another_table_cannot_be_taken_off_a_pool():
    """One applicant is under 25, and the same 26 have no age in both attributes."""
    succeed("evidence", shared("data/hmda_2024_register.csv"), "--preset", "hmda", "-o", "evidence.json")
    tables = page("release").tables
    assert tables["Decisions by applicant_age"]["45-54 and <25 (pooled)"][0] == "305"
    assert tables["Decisions by applicant_age"]["Not known"][0] == "26"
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
    """Four decisions change so that every total of a group and of a day stays as it was."""

    def made(flip):
        (tmp_path / str(flip)).mkdir()
        monkeypatch.chdir(tmp_path / str(flip))
        frame = decision_log("2026-07-01", 5, 600).reset_index(drop=True)
        day = frame["time"].dt.day
        frame = frame.drop(frame[(day == 3) & (frame["race"] == "Black")].index[4:])
        sizes = frame[frame["race"] == "White"].groupby(day).size().drop(3)
        for when, race in product((3, sizes.idxmin()), ("Black", "White")):
            row = frame[(day[frame.index] == when) & (frame["race"] == race)].index[0]
            frame.loc[row, "decision"] = "approved" if (when == 3) ^ (race == "Black") ^ flip else "declined"
        watch(frame, columns={"approved": "decision=approved"}, groups=["race"])
        return dashboard()

    first, second = made(True), made(False)
    assert len(first.plots("Approval rate of")) == 2
    assert first.source.partition("Daily tallies")[0] == second.source.partition("Daily tallies")[0]


@settings(max_examples=25)
@given(st.lists(st.tuples(PEOPLE, PEOPLE, PEOPLE, PEOPLE).filter(any), min_size=1, max_size=4))
def test_any_counts_give_a_page_with_no_small_row(groups):
    kinds = [(1, 1, 0.9), (0, 1, 0.6), (1, 0, 0.8), (0, 0, 0.3)]
    rows = [
        (f"g{at}", *kind, people) for at, each in enumerate(groups) for kind, people in zip(kinds, each, strict=True)
    ]
    saved(evidence_of([*rows, ("g0", 1, 1, 0.9, 1), ("g0", 0, 0, 0.3, 1)], confirm_direction=True))
    tables = page("release").tables
    for caption, columns in (("Decisions by group", 1), ("Support by group", 3)):
        for cells in tables.get(caption, {}).values():
            assert not any(0 < int(each.split()[0].replace(",", "")) < 10 for each in cells[:columns])
