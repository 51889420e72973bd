"""`split` and `evidence --split` on each kind of source, held against a plain CSV file of the same rows."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from postgres import postgres_server, postgres_url  # noqa: F401
from running import run

COLUMNS = ["--good-payer", "default=0", "--group", "sex", "--group", "income:1500"]
SCORED = [*COLUMNS, "--score", "pd", "--score-means", "default", "--cutoff", "0.4"]


@cache
def applications(rows=900):
    generator = np.random.default_rng(0)
    risk, first = generator.beta(2, 5, rows).round(4), generator.beta(0.4, 0.8, rows).round(2)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 1,
            "sex": generator.choice(["F", "M"], rows),
            # With three decimals, 812,345 can be read in two ways.
            "income": generator.uniform(500, 2500, rows).round(3),
            "pd": risk,
            "default": (generator.random(rows) < risk).astype(int),
            "weight": generator.choice([0.5, 1.25, 4], rows),
            "first": first,
            "second": (1 - first).round(2),
        }
    )


def split(data, into, *options, **more):
    result = run("split", data, "--id", "id", "-o", into, *(options or COLUMNS), **more)
    assert result.exit_code == 0, result.stderr
    return json.loads(Path(into, "manifest.json").read_text())["held_out"]


def confirmed(data, folder, *options):
    result = run("evidence", data, "--split", folder, *(options or SCORED))
    assert result.exit_code == 0, result.stderr
    bundle = json.loads(Path("evidence.json").read_text())
    assert bundle["data"]["held_out_of"]
    return bundle["attributes"]


def same_as_plain(data, read=pd.read_csv, **more):
    applications().to_csv("plain.csv", index=False)
    plain, other = split("plain.csv", "plain"), split(data, "other", **more)
    assert other | {"data": None} == plain | {"data": None}
    assert confirmed("other/held-out.csv", "other") == confirmed("plain/held-out.csv", "plain")
    for side in ("training.csv", "held-out.csv"):
        expected = pd.read_csv(f"plain/{side}")
        pd.testing.assert_frame_equal(read(f"other/{side}")[expected.columns], expected)


def test_decimal_commas_keep_their_semicolons():
    applications().to_csv("raw.csv", index=False, sep=";", decimal=",")
    same_as_plain("raw.csv", lambda path: pd.read_csv(path, sep=";", decimal=","))


def test_a_stated_decimal_mark_is_used():
    applications().assign(income=(applications().income // 1).map("{:,.0f}".format)).to_csv("raw.csv", index=False)
    held_out = split("raw.csv", "split", *COLUMNS, "--decimal-mark", "point")
    low = applications().id[applications().income < 1500].isin(pd.read_csv("split/held-out.csv").id).sum()
    assert held_out["groups"]["income"]["under 1500"]["rows"] == low


def test_empty_rows_are_no_blank_ids():
    lines = applications().to_csv(index=False).splitlines(keepends=True)
    Path("raw.csv").write_text("".join([*lines[:400], ",,,,,,,\n", *lines[400:]]))
    same_as_plain("raw.csv")


def test_a_workbook():
    applications().to_excel("raw.xlsx", index=False, startrow=2)
    same_as_plain("raw.xlsx")


def test_a_sas_file():
    import pyreadstat

    pyreadstat.write_xport(applications(), "raw.xpt")
    same_as_plain("raw.xpt")


def test_standard_input():
    same_as_plain("-", stdin=applications().to_csv(index=False))


def test_a_folder_of_unlike_files():
    Path("raw").mkdir()
    applications()[:300].to_csv("raw/a.csv", index=False)
    applications()[300:].iloc[:, ::-1].to_parquet("raw/b.parquet")
    same_as_plain("raw")
    inside = run("split", "raw", *COLUMNS, "--id", "id", "-o", "raw/split")
    assert (inside.exit_code, "read twice" in inside.stderr, Path("raw/split").exists()) == (2, True, False)


def test_a_postgresql_table(postgres_url):  # noqa: F811
    import sqlalchemy

    engine = sqlalchemy.create_engine(postgres_url)
    applications().to_sql("applications", engine, index=False)
    same_as_plain(f"""{postgres_url}#SELECT *, '{{"new": true}}'::jsonb AS notes FROM applications""")
    held_out = pd.read_csv("other/held-out.csv")
    assert json.loads(held_out.notes[0]) == {"new": True}
    held_out.astype({"id": float}).to_sql("scored", engine, index=False)
    engine.dispose()
    assert confirmed(f"{postgres_url}#scored", "other") == confirmed("plain/held-out.csv", "plain")
    shifted = run(
        "evidence",
        f'{postgres_url}#SELECT id + 1 AS id, sex, income, pd, "default" FROM scored',
        *SCORED,
        "--split",
        "other",
    )
    assert (shifted.exit_code, "are not the same" in shifted.stderr) == (2, True), shifted.stderr


def test_weights_and_estimated_groups_in_the_settings():
    applications().to_csv("raw.csv", index=False)
    Path("fairpolicy.yaml").write_text(
        "columns: {good_payer: default=0, score: pd, score_means: default, cutoff: 0.4, weight: weight,\n"
        "  weight_means: sample, group_probabilities: ['race=first,second']}\n"
    )
    held_out = split("raw.csv", "split", "--seed", "0")
    frame = applications()
    held = frame.id.isin(pd.read_csv("split/held-out.csv").id)
    strata = held.groupby([frame.default, frame["first"] >= frame.second])
    assert ((strata.sum() - 0.3 * strata.size()).abs() < 1).all()
    assert held_out["groups"]["race"]["first"]["bad"] == pytest.approx((frame["first"] * frame.default)[held].sum())
    assert [each["name"] for each in confirmed("split/held-out.csv", "split", "--seed", "0")] == ["race"]
