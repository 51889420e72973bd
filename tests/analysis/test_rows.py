"""The rows that an analysis holds are those that the tally counts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables import NAMED, SETTINGS, applications, load_into_postgres

from fairpolicy.analysis import row_query
from fairpolicy.analysis import row_reading as holding
from fairpolicy.analysis.row_reading import read_rows
from fairpolicy.analysis.rows import BAD, GOOD, NOT_KNOWN, Categories, feature_columns, require_settings
from fairpolicy.core.errors import InputError
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.tally.model import UNIT
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.schemas.columns import Columns


def table():
    frame, random = applications(1500), np.random.default_rng(1)
    frame["product"] = random.choice(["card", "Card ", "car", None], len(frame))
    frame["opened"] = random.choice(["2024-01-05", "2026-06-01"], len(frame))
    frame["booked"] = random.choice(["yes", "no"], len(frame))
    frame["decision"] = frame["decision"].where(random.random(len(frame)) > 0.05, None)
    frame.loc[10:14, "decision"] = "withdrawn"
    frame.loc[20, "race"] = "A. Name"
    frame.loc[30:40, "history"] = 9999
    return pd.concat([frame, frame[:200].assign(pd=0.5)], ignore_index=True)


BOTH = {"declined": "decision=declined", "unknown": "history=9999"}
CASES = {
    **SETTINGS,
    "selected": NAMED | {"where": "product=card", "id": "id", "booked": "booked=yes"},
    "matured, by segment": NAMED | {"opened": "opened", "matures_after": 12, "as_of": "2026-12-31", "by": "product"},
}


def read(data, settings, features=(), **options):
    columns, parts = Columns(**settings), feature_columns(features)
    require_settings(columns, parts)
    source = open_source(data, columns.names_read + [each.column for each in parts])
    tally = count_applications(source, columns)
    return read_rows(source, columns, tally, parts, **options), tally


def assert_counted_alike(rows, tally):
    applicants = np.ones(len(rows)) if rows.count is None else rows.count
    weights = applicants * (1 if rows.weight is None else rows.weight)

    def assert_same(members, group):
        for decision, approved in (("approved", True), ("declined", False)):
            for outcome, code in (("good", GOOD), ("bad", BAD), ("unknown", NOT_KNOWN)):
                own = members * (rows.approved == approved) * (rows.outcome == code)
                cells = [sums for slot, sums in group.items() if slot[:2] == (decision, outcome)]
                assert own @ applicants == pytest.approx(sum(each.rows for each in cells) / UNIT)
                assert own @ weights == pytest.approx(sum(each.weight for each in cells) / UNIT)

    assert_same(np.ones(len(rows)), tally.overall)
    for attribute, groups in tally.attributes.items():
        for name in filter(None, groups):
            is_estimated = attribute in rows.probabilities
            members = rows.probabilities[attribute][name] if is_estimated else rows.groups[attribute].holds(name)
            assert_same(members * 1.0, groups[name])
    for name, segment in tally.segments.items():
        assert_same(rows.segment.holds(name) * 1.0, segment.overall)


@pytest.mark.parametrize("case", CASES)
def test_the_rows_add_up_to_the_tally(case):
    table().to_csv("a.csv", index=False)
    assert_counted_alike(*read("a.csv", CASES[case] | BOTH, "history"))


@pytest.mark.parametrize("case", ["weights and proxies", "selected"])
def test_a_database_gives_the_same_rows_and_draws_its_own_sample(case, postgres_url):
    load_into_postgres(postgres_url, table())
    data, features = f"{postgres_url}#applications", ["history,product", "debt_ratio:0.3,0.4"]
    assert_counted_alike(*read(data, CASES[case] | BOTH, features))
    first, again = (read(data, CASES[case] | BOTH, features, most=300)[0] for _ in range(2))
    assert 220 < len(first) < 380
    np.testing.assert_array_equal(first.features["history"], again.features["history"])


def test_spark_gives_the_same_rows(spark):
    table().to_parquet("a.parquet")
    frame = spark.read.parquet(str(Path("a.parquet").absolute()))
    assert_counted_alike(*read(frame, NAMED | BOTH, ["history,product", "debt_ratio:0.3,0.4"]))


def test_features_are_numbers_bands_or_categories():
    frame = table().query("decision in ('approved', 'declined')")
    rows, _ = read(frame, NAMED | BOTH, ["history,product", "debt_ratio:0.3,0.4"])
    np.testing.assert_array_equal(rows.features["history"], frame["history"].replace(9999, np.nan))
    assert rows.features["debt_ratio"].names == ["under 0.3", "0.3 to under 0.4", "0.4 and over"]
    np.testing.assert_array_equal(rows.features["debt_ratio"].codes, np.digitize(frame["debt_ratio"], [0.3, 0.4]))
    product = rows.features["product"]
    assert [name.lower() for name in product.names] == ["car", "card"]
    np.testing.assert_array_equal(product.codes == -1, frame["product"].isna())


def test_a_late_text_makes_categories_of_few_values_and_an_error_of_many():
    frame = applications(3000).assign(
        grade=lambda it: (it["id"] % 4).astype(str), debt=lambda it: (it["id"] % 50).astype(str)
    )
    frame.loc[2900, ["grade", "debt"]] = "Exempt"
    frame.to_csv("a.csv", index=False)
    grade = read("a.csv", NAMED, "grade")[0].features["grade"]
    assert isinstance(grade, Categories)
    assert grade.names == ["0", "1", "2", "3", "rare value 1"]
    with pytest.raises(InputError, match=r'line 2902, column "debt": "Exempt" is not a number'):
        read("a.csv", NAMED, "debt")
    with pytest.raises(InputError, match=r'line 2902, column "debt": "Exempt" is not a number'):
        read("a.csv", NAMED, "debt:1,10")
    assert np.isnan(read("a.csv", NAMED | {"unknown": "debt=Exempt"}, "debt")[0].features["debt"][2900])


def test_a_sample_is_seeded_and_the_same_in_batches(monkeypatch):
    frame = applications(9000)
    whole = read(frame, NAMED, "id", most=1000, seed=4)[0]
    assert whole.share == pytest.approx(1 / 9)
    assert 900 < len(whole) < 1100
    monkeypatch.setattr(row_query, "_MOST_VALUES_AT_ONCE", 0)
    monkeypatch.setattr(row_query, "_VALUES_IN_A_BATCH", 1)
    np.testing.assert_array_equal(read(frame, NAMED, "id", most=1000, seed=4)[0].features["id"], whole.features["id"])
    assert set(read(frame, NAMED, "id", most=1000, seed=5)[0].features["id"]) != set(whole.features["id"])


def test_rows_that_would_not_fit_in_memory_are_a_sample(monkeypatch):
    monkeypatch.setattr(holding, "MOST_BYTES", 20_000)
    rows, _ = read(applications(3000), NAMED, "history")
    assert rows.share < 0.5
    assert rows.features["history"].dtype == np.float32
