"""Public data, read as it is distributed."""

import pytest
from running import shared
from tables import bundle_of


def counts(bundle, attribute, *fields):
    (found,) = (each for each in bundle["attributes"] if each["name"] == attribute)
    return {group["name"]: tuple(group["counts"][field] for field in fields) for group in found["groups"]}


def test_the_hmda_register_needs_only_the_preset():
    bundle = bundle_of(shared("data/hmda_2024_register.csv"), "--preset", "hmda")
    by_sex = counts(bundle, "derived_sex", "approved", "rows")
    assert by_sex == {"Female": (130, 195), "Male": (162, 259), "Joint": (257, 325)}
    assert sum(each["rows"] for each in bundle["rows"]["left_out"]) == 203
    assert list(counts(bundle, "applicant_age")) == ["<25", "25-34", "35-44", "45-54", "55-64", "65-74", ">74"]
    assert "Race Not Available" not in counts(bundle, "derived_race")


def test_options_beside_a_preset_win():
    bundle = bundle_of(shared("data/hmda_2024_register.csv"), "--preset", "HMDA", "--group", "derived_sex")
    assert bundle["settings"]["columns"] == {
        "approved": "action_taken=1,2",
        "declined": "action_taken=3",
        "groups": ["derived_sex"],
        "unknown": ["derived_sex=Sex Not Available"],
    }


def test_a_workbook_with_a_row_of_codes():
    options = "--declined", "default payment next month=1", "--group", "SEX"
    bundle = bundle_of(shared("data/taiwan_two_headers.xlsx"), *options)
    assert counts(bundle, "SEX", "declined", "rows") == {"1": (2873, 11888), "2": (3763, 18112)}


@pytest.mark.parametrize(
    ("file", "declined", "group", "expected"),
    [
        ("hmeq.sas7bdat", "BAD=1", "JOB", {"rows": 5960, "declined": 1189}),
        ("bank_semicolons.csv", "y=no", "marital", {"rows": 4119}),
        ("boston_hmda.csv", "deny=yes", "afam", {"rows": 2380, "approved": 243 + 1852}),
        ("taiwan_scored.csv", "default=1", "sex", {"rows": 30000, "declined": 6636}),
    ],
)
def test_totals(file, declined, group, expected):
    bundle = bundle_of(shared(f"data/{file}"), "--declined", declined, "--group", group)
    assert expected.items() <= bundle["overall"]["counts"].items()
