import json

import pandas as pd
import pytest
from running import run


def breakdown(rows):
    """Each row is (group, segment, approved, applicants)."""
    table = [(g, s, d, n) for g, s, yes, of in rows for d, n in (("yes", yes), ("no", of - yes))]
    pd.DataFrame(table, columns=["group", "product", "approved", "n"]).to_csv("counts.csv", index=False)
    options = ["--approved", "approved=yes", "--group", "group", "--count", "n", "--segment", "product"]
    assert "comes from the mix" in " ".join(run("remediate", "counts.csv", *options).stdout.split())
    [found] = json.loads(run("remediate", "counts.csv", *options, "--format", "json").stdout)["breakdowns"]
    return found


def parts(found):
    return found["gap"], found["within"], found["mix"]


def test_equal_rates_in_each_segment_leave_the_whole_gap_to_the_mix():
    found = breakdown(
        [("a", "card", 400, 800), ("a", "home", 180, 200), ("b", "card", 100, 200), ("b", "home", 720, 800)]
    )
    assert found["groups"] == ["a", "b"]
    assert parts(found) == pytest.approx((0.24, 0, 0.24))


def test_the_same_mix_leaves_the_whole_gap_within():
    found = breakdown(
        [("a", "card", 200, 500), ("a", "home", 400, 500), ("b", "card", 300, 500), ("b", "home", 450, 500)]
    )
    assert parts(found) == pytest.approx((0.15, 0.15, 0))


def test_both_parts_follow_kitagawa():
    found = breakdown(
        [("a", "card", 320, 800), ("a", "home", 160, 200), ("b", "card", 200, 400), ("b", "home", 600, 600)]
    )
    assert parts(found) == pytest.approx((0.32, 0.6 * 0.1 + 0.4 * 0.2, -0.4 * 0.45 + 0.4 * 0.9))


def test_spellings_are_one_segment_and_one_that_a_group_lacks_is_mix():
    found = breakdown([("a", "Card", 250, 500), ("a", "", 50, 500), ("b", "card ", 500, 1000)])
    assert [each["name"] for each in found["segments"]] == ["(not known)", "card"]
    assert parts(found) == pytest.approx((0.2, 0, 0.2))
