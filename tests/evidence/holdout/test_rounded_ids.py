"""Long ids, which a trip through a floating-point number makes alike."""

import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run

import fairpolicy

ROUNDED = 'column "id": its ids (were|seem to have been) kept as numbers and (to )?have lost their last digits'
# So sparse that rounding merges few, and most of those within one group.
LONG = 202603020000000001 + 29 * np.arange(600)
ROWS = pd.DataFrame({"g": ["a", "a", "a", "b", "b", "b"] * 100, "ok": [1, 1, 0, 1] * 150})


def used(data, **more):
    return fairpolicy.measure(data, approved="ok=1", groups="g", id="id", **more).rows.used


def as_in_javascript(ids):
    return np.array([int(Decimal(repr(float(each)))) for each in ids])


def saved(ids, name):
    writer = {".csv": "to_csv", ".parquet": "to_parquet", ".xlsx": "to_excel"}[Path(name).suffix]
    getattr(ROWS.assign(id=ids), writer)(name, index=False)
    return name


@pytest.mark.parametrize(
    ("ids", "name"),
    [
        (LONG.astype(float), "a.csv"),
        (LONG.astype(float), "a.parquet"),
        (LONG.astype(float), "a.xlsx"),
        ((2**24 - 550 + np.arange(600)).astype("float32"), "a.parquet"),
        ([f"{202603020000 + 900_000 * each:.5E}" for each in range(600)], "a.csv"),
        ([f"{float(each)}".replace("e+", "E") for each in LONG], "a.csv"),
        ([f"{2026030200000 + 90_000 * each:.7E}".replace("+", "") for each in range(600)], "a.csv"),
        ((2026030200000001 + 9 * np.arange(600)) // 10 * 10, "a.xlsx"),
        (as_in_javascript(LONG), "a.csv"),
    ],
    ids=["pandas", "double", "workbook", "float", "Excel's CSV", "Spark's CSV", "SAS's CSV", "15 digits", "JavaScript"],
)
def test_rounded_ids_are_not_taken_for_repeats(ids, name):
    with pytest.raises(fairpolicy.InputError, match=ROUNDED):
        used(saved(ids, name))


@pytest.mark.parametrize(
    ("ids", "name"),
    [
        (LONG, "a.csv"),
        (LONG, "a.parquet"),
        (np.array([f"{each}{each}" for each in LONG]), "a.csv"),
        (2026030200000001.0 + np.arange(600), "a.parquet"),
        (2026030200000001.0 + np.arange(600), "a.xlsx"),
        (2026030200000000 + 1000 * np.arange(600), "a.csv"),
        (np.array(["2.0260302E12", *(f"2.026030200{each:03}E12" for each in range(1, 600))]), "a.csv"),
        (np.array(["1e+05", *map(str, range(1, 600))]), "a.csv"),
    ],
)
def test_exact_ids_may_repeat(ids, name):
    assert used(saved(ids[[0, 0, *range(2, 600)]], name)) == 599


@pytest.mark.parametrize(
    ("first", "spoil"),
    [
        (2026030200000001, lambda ids: ids // 10 * 10),
        (202603020000000801, lambda ids: ids // 1000 * 1000),
        (202603020000000001, lambda ids: ids.astype(float)),
        (202603020000000001, lambda ids: ids.astype(float).astype(int)),
        (20260302000000001, lambda ids: ids.astype(float).astype(int)),
        (2026030200000000001, as_in_javascript),
    ],
    ids=["16 digits in Excel", "18 digits in Excel", "doubles", "18 digits and back", "17 digits and back", "JSON"],
)
def test_the_one_file_of_a_folder_that_is_rounded_is_named(first, spoil):
    Path("days").mkdir()
    for day, ids in enumerate(first + np.arange(2400).reshape(4, 600), 1):
        saved(spoil(ids) if day == 3 else ids, f"days/{day}.csv")
    with pytest.raises(fairpolicy.InputError, match=f"days, 3.csv, line [0-9]+, {ROUNDED}"):
        used("days")


@pytest.mark.parametrize("joint", [[0], range(0, 600, 6)], ids=["one that ends in a zero", "many"])
def test_whole_ids_may_be_shared_by_joint_applicants(joint):
    rows = ROWS.assign(id=2026030200000000 + np.arange(600))
    assert used(pd.concat([rows, rows.loc[joint].assign(g="b")])) == 600


@pytest.mark.parametrize("first", [2026030200000000, 9000000000000000, 9704000000000000, 202603020000000000])
def test_random_ids_may_be_shared_by_joint_applicants(first):
    draws = np.random.default_rng(1)
    for joint in (1, 10, 60, 140):
        rows = ROWS.assign(id=first + draws.choice(10**8, 600, replace=False))
        assert used(pd.concat([rows, rows[:joint].assign(g="c")])) == 600


@pytest.mark.parametrize(
    ("ids", "joint"),
    [
        (202603020000000000 + 100 * np.arange(600), 140),
        (41000000000000012 + 10_000 * np.arange(600), 9),
        (2026030200000000 + 10 * np.arange(600), 9),
        (2**60 + 2**22 * np.arange(600), 9),
    ],
    ids=["a suffix of 00", "a branch's number", "tens", "a time and a counter of 0"],
)
def test_ids_that_look_round_by_design_may_be_shared(ids, joint):
    rows = ROWS.assign(id=ids)
    assert used(pd.concat([rows, rows[:joint].assign(g="c")])) == 600


def test_whole_ids_that_cannot_be_told_from_cut_ones_are_confirmed():
    rows = ROWS.assign(id=2026030200000000 + 10 * np.arange(600))
    pd.concat([rows, rows[:60].assign(g="c")]).to_csv("a.csv", index=False)
    command = "evidence", "a.csv", "--approved", "ok=1", "--group", "g", "--id", "id"
    advice = run(*command).stderr.split()[-2:]
    assert (advice, run(*command, *advice).exit_code) == (["--confirm-value", "id=whole"], 0)
    assert used("a.csv", confirm_value="id=whole") == 600


@pytest.mark.parametrize("first", [9704000000000001, 12026030200000001, 20260302000000001])
def test_a_small_group_shows_that_ids_were_doubles(first):
    rows = pd.DataFrame({"id": (first + np.arange(3000)).astype(float).astype(int), "ok": [1, 1, 0] * 1000})
    with pytest.raises(fairpolicy.InputError, match=ROUNDED):
        used(rows.assign(g=np.random.default_rng(1).choice(["a", "b"], 3000, p=[0.98, 0.02])))


def test_bands_alone_show_that_ids_were_cut():
    rows = ROWS.assign(id=2026030200000000 + np.arange(600) * 10, age=np.random.default_rng(1).integers(18, 80, 600))
    named = {"approved": "ok=1", "groups": "age:25,62", "id": "id"}
    a_year_on = pd.concat([rows, rows.assign(age=rows["age"] + 1)])
    assert fairpolicy.measure(a_year_on, **named).rows.used == 600
    with pytest.raises(fairpolicy.InputError, match=ROUNDED):
        fairpolicy.measure(rows.assign(id=(2026030200000000 + np.arange(600)) // 10 * 10), **named)


def applicants(ids):
    draws = np.random.default_rng(1)
    groups = draws.choice(["a", "b"], len(ids), p=[0.8, 0.2])
    return pd.DataFrame({"id": list(map(str, ids)), "g": groups, "ok": draws.choice([1, 1, 0], len(ids))})


@pytest.mark.parametrize("first", [9_100_000_000_000_000_001, 20_260_302_000_000_000_001, 7 * 10**26 + 1])
@pytest.mark.parametrize("spoil", [lambda each: int(float(each)), lambda each: int(Decimal(repr(float(each))))])
def test_ids_of_over_64_bits_that_were_doubles_are_refused(first, spoil):
    ids = [first + each * (first // 10**16 + 1) for each in range(2000)]
    whole = applicants(ids)
    assert used(pd.concat([whole, whole[:200].assign(g="c")])) == 2000
    with pytest.raises(fairpolicy.InputError, match=ROUNDED):
        used(applicants([spoil(each) for each in ids]))


@pytest.mark.parametrize("cut", [5000, 2500, 1000], ids=["all", "half", "a fifth"])
def test_rows_that_add_outcomes_do_not_hide_a_cut(cut):
    def with_outcomes(ids):
        rows = applicants(ids)
        return pd.concat([rows, rows[rows["ok"] == 1]])

    # The second, and a counter within it. One applicant in five shares a second with an earlier one.
    ids = 202603020000000000 + np.arange(5000) // 5 * 40_000 + np.resize([1, 10_001, 20_001, 30_001, 30_002], 5000)
    assert used(with_outcomes(ids)) == 5000
    ids[:cut] = ids[:cut] // 1000 * 1000
    with pytest.raises(fairpolicy.InputError, match=ROUNDED):
        used(with_outcomes(ids))


def test_a_few_ids_that_each_took_in_a_hundred_applicants_are_noticed():
    ids = 12026030200000001 + np.arange(20_000)
    ids[:2000] = ids[:2000] // 100 * 100
    with pytest.raises(fairpolicy.InputError, match=ROUNDED):
        used(applicants(ids))


def test_rounded_ids_that_still_differ_do_no_harm():
    assert used(saved([np.nan, np.nan, *(2e17 + 1e6 * np.arange(598))], "a.parquet")) == 600


def test_whole_numbers_beside_a_gap_keep_their_digits():
    assert used(ROWS.assign(id=pd.Series([np.nan, *map(int, LONG[1:])], dtype=object))) == 600


@pytest.mark.parametrize("ids", [LONG.astype(float), LONG.astype(float).astype(int), LONG // 1000 * 1000])
def test_a_split_says_why_its_ids_repeat(ids):
    named = "--id", "id", "--good-payer", "ok=1", "--group", "g", "-o", "split"
    result = run("split", saved(ids, "a.parquet"), *named)
    assert result.exit_code == 2
    assert re.search(ROUNDED, result.stderr)
