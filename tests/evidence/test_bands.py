"""Bands read numbers and ranges alike, and refuse what fits none."""

import numpy as np
import pandas as pd
import pytest
from running import shared
from tables import load_into_postgres

import fairpolicy
from fairpolicy import InputError
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.tally.bands import band_of, refuse_misfits
from fairpolicy.schemas.columns import GroupColumn

IN_PERCENT = {
    **dict.fromkeys(["<20%", "20%-<30%", "30%-<36%", "<36", "under 36", "<=35.5", "\u226435", "35", "35%"], 0),
    **dict.fromkeys(["36", "36%", "36-42", " 36 - 42,5 ", "36\u201342", "36 TO 42", "36 to under 43", "42.9%"], 1),
    **dict.fromkeys(["43-<50", "49"], 2),
    **dict.fromkeys(["50%-60%", ">60%", ">49", ">=50", "\u226550", "50+", "50 and over", "57%"], 3),
    **dict.fromkeys(["30-36", "<=36", "<37", ">48", ">=49", "49+", "42-36", "40-55", "Exempt", "1,000-2,000"], None),
    **dict.fromkeys(["", "NA", "-", "20-30-35", "<", "99+", "8888"], None),
}
IN_FRACTIONS = {"<20%": 0, "0.1-0.125": 0, "20%-<57%": 0, "57%": 1, "57%-60%": 1, "0,6+": 1, "50%-57%": None}


def bands(data, text, unknown=()):
    source = open_source(data, ["place", "dti"])
    sql = band_of(source, GroupColumn.parse(text), set(unknown))
    place = source.column("place").sql
    return [band for _, band in sorted(source.run(f"SELECT {place}, {sql} FROM {source.relation}"))]


@pytest.mark.parametrize("engine", ["frame", "postgres", "spark"])
def test_ranges_are_read_alike_on_every_engine(request, engine):
    for number, (text, expected) in enumerate({"dti:36,43,50": IN_PERCENT, "dti:0.57": IN_FRACTIONS}.items()):
        data = pd.DataFrame({"place": range(len(expected)), "dti": list(expected)})
        if engine == "postgres":
            url = request.getfixturevalue("postgres_url")
            load_into_postgres(url, data, f"ratios{number}")
            data = f"{url}#ratios{number}"
        elif engine == "spark":
            data = request.getfixturevalue("spark").createDataFrame(list(enumerate(expected)), "place int, dti string")
        assert dict(zip(expected, bands(data, text, ["99+", "8888"]), strict=True)) == expected


def test_hmda_debt_ratios_fall_in_their_bands():
    path = shared("data/hmda_2024_register.csv")
    rows = pd.read_csv(path, dtype=str).query("action_taken in ['1', '2', '3']")
    lowest = rows.debt_to_income_ratio.str.extract(r"(\d+)")[0].astype(float)
    expected = pd.cut(lowest, [0, 36, 43, 50, 99], right=False).value_counts(sort=False, dropna=False).tolist()
    evidence = fairpolicy.measure(path, preset="hmda", by="debt_to_income_ratio:36,43,50")
    assert [each.overall.counts.rows for each in evidence.segments] == expected


@pytest.mark.parametrize("misfit", ["55-64", "Exempt"])
def test_a_value_that_fits_no_band_is_named_with_what_to_do(misfit):
    ages = np.resize(["<25", "25-34", "40", ">74", misfit], 200)
    frame = pd.DataFrame({"age": ages, "ok": np.resize([0, 1], 200), "sex": np.resize(["F", "F", "M"], 200)})
    source, part = open_source(frame, ["age"]), GroupColumn.parse("age:25,62")
    for attempt in (
        lambda: fairpolicy.measure(frame, approved="ok=1", groups="age:25,62"),
        lambda: fairpolicy.measure(frame, approved="ok=1", groups="sex", by="age:25,62"),
        lambda: fairpolicy.reweigh(frame.ok, {"age:25,62": ages}),
        lambda: refuse_misfits(source, part, set()),
    ):
        with pytest.raises(InputError, match=f'"{misfit}" is not a number, nor a range .* unknown="age=VALUE"'):
            attempt()
    refuse_misfits(source, part, {misfit.lower()})
    [age] = fairpolicy.measure(frame, approved="ok=1", groups="age:25,62", unknown=f"age={misfit}").attributes
    assert [each.counts.rows for each in (*age.groups, age.unknown)] == [40, 80, 40, 40]


def test_a_code_among_ranges_is_refused():
    frame = pd.DataFrame({"age": np.resize(["<25", "25-34", "8888"], 60), "ok": np.resize([0, 1], 60)})
    with pytest.raises(InputError, match=r"8888.*looks like a code"):
        fairpolicy.measure(frame, approved="ok=1", groups="age:25,62")
