"""Codes among numbers, rare labels, rows of totals and the like give the right figures, or name their cause."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake
from running import run
from tables import bundle_of, refusal

import fairpolicy
from fairpolicy import InputError

GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "d": GENERATOR.integers(0, 2, 2000),
        "g": GENERATOR.choice(["A", "B"], 2000),
        "age": GENERATOR.integers(18, 85, 2000),
        "fico": GENERATOR.normal(690, 70, 2000).round().clip(300, 850),
        "bureau": GENERATOR.integers(0, 95, 2000),
        "amount": GENERATOR.lognormal(9, 0.5, 2000).round(),
    }
)
PLAIN = ("--approved", "d=1", "--group", "g")


def with_value(column, value):
    return TABLE.assign(**{column: TABLE[column].mask(TABLE.index < 60, value)})


def settings_for(column):
    if column == "fico":
        return {"score": "fico", "score_means": "points", "cutoff": 660, "groups": "g"}
    return {
        "approved": "d=1",
        "groups": {"age": "age:25,62", "bureau": "bureau:10,50", "amount": "amount:9000"}[column],
    }


@pytest.mark.parametrize(
    ("column", "code"),
    [
        ("fico", 9999),
        ("fico", 0),
        ("fico", 1111),
        ("fico", 9000),
        ("fico", 4),
        ("age", 0),
        ("age", 8888),
        ("age", 999),
        ("bureau", -9),
    ],
)
def test_a_code_is_refused_until_it_is_declared_or_confirmed(column, code):
    frame, settings = with_value(column, code), settings_for(column)
    with pytest.raises(InputError, match=f'60 applicants have {code}.*unknown="{column}={code}"'):
        fairpolicy.measure(frame, **settings)
    declared = fairpolicy.measure(frame, **settings, unknown=f"{column}={code}")
    assert declared.attributes == fairpolicy.measure(with_value(column, None), **settings).attributes
    assert fairpolicy.measure(frame, **settings, confirm_value=f"{column}={code}").by_group["rows"].sum() == 2000


@pytest.mark.parametrize(("column", "value"), [("fico", 850), ("age", 85), ("bureau", 99), ("amount", 250_000)])
def test_a_cap_or_a_round_number_is_no_code(column, value):
    assert fairpolicy.measure(with_value(column, value), **settings_for(column)).by_group["rows"].sum() == 2000


@pytest.mark.parametrize(("column", "slip", "code"), [("fico", 9000, 9999), ("age", 350, 999)])
def test_one_slip_of_the_pen_hides_no_code(column, slip, code):
    frame = with_value(column, code)
    frame.loc[1000, column] = slip
    with pytest.raises(InputError, match=f"60 applicants have {code},"):
        fairpolicy.measure(frame, **settings_for(column))


def test_a_rare_label_is_rare_in_a_part_of_the_file_too():
    frame = TABLE.assign(id=TABLE.index, g=TABLE.g.mask(TABLE.index == 7, "Jane Roe"), part=TABLE.index // 500)
    project, columns = fairpolicy.Project(), {"good_payer": "d=1", "groups": "g"}
    made = project.split(frame[500:], held_out=frame[:500], id="id", output="split", **columns)
    assert b"Roe" not in made.manifest.as_bytes()
    for rows, more in ((frame[:500], {"split": "split"}), (frame, {"where": "part=0"})):
        evidence = project.measure(rows, approved="d=1", **columns, **more)
        assert (evidence.rows.used, "Roe" in evidence.model_dump_json()) == (500, False)


def test_a_name_typed_into_a_cell_is_counted_and_never_stored():
    stray = "Jane Roe 078-05-1120"
    TABLE.assign(g=TABLE.g.mask(TABLE.index == 700, stray)).to_csv("rows.csv", index=False)
    said = run("evidence", "rows.csv", *PLAIN)
    assert "line 702" in said.output
    groups = json.loads(Path("evidence.json").read_text())["attributes"][0]["groups"]
    assert [(each["name"], each["counts"]["rows"]) for each in groups][2] == ("rare value 1", 1)
    run("check", "evidence.json")
    assert run("report", "release", "evidence.json", "-o", "page.html").exit_code == 0
    written = [each for each in Path().rglob("*") if each.is_file() and each.name != "rows.csv"]
    assert [each for each in written if b"Roe" in each.read_bytes()] == []
    assert stray in json.dumps(bundle_of("rows.csv", *PLAIN, "--confirm-value", f"g={stray}"))


@pytest.mark.parametrize(("rows", "holders"), [(999, 1), (2000, 3)])
def test_a_label_of_three_or_in_a_small_file_keeps_its_name(rows, holders):
    frame = TABLE.assign(g=TABLE.g.mask(TABLE.index < holders, "C"))[:rows]
    assert ("g", "C") in fairpolicy.measure(frame, approved="d=1", groups="g").by_group.index


@pytest.mark.parametrize("name", ["Total", "GRAND TOTAL", "Subtotal:"])
def test_a_row_of_totals_is_named(name):
    Path("rows.csv").write_text(f"g,d,n\nA,1,800\nA,0,200\nB,1,600\nB,0,400\n{name},1,1400\n{name},0,600\n")
    assert "line 6" in refusal("rows.csv", *PLAIN, "--count", "n")


@pytest.mark.parametrize(
    ("totals", "named"),
    [
        ("Total,A,1,800\nTotal,B,1,600", '"product": "Total"'),
        ("card,All races,1,1400\ncard,All races,0,600", '"g": "All races"'),
        ("card,,1,1400\ncard,,0,600", '"g": "blank"'),
    ],
)
def test_so_is_one_by_any_name_or_in_a_column_that_is_not_read(totals, named):
    Path("rows.csv").write_text(f"product,g,d,n\ncard,A,1,800\ncard,A,0,200\ncard,B,1,600\ncard,B,0,400\n{totals}\n")
    assert named in refusal("rows.csv", *PLAIN, "--count", "n")


def test_a_product_may_have_total_in_its_name():
    frame = TABLE.assign(product=np.resize(["Total Rewards", "Basic"], 2000))
    assert len(fairpolicy.measure(frame, approved="d=1", groups="g", by="product").segments) == 2


def test_two_stray_quotes_are_named_and_a_real_note_of_several_lines_is_read():
    rows = ["g,d,note", *["A,1,x", "B,0,y"] * 50]
    Path("rows.csv").write_text("\n".join([*rows[:10], 'A,1,"x', *rows[11:80], 'B,0,y"', *rows[81:]]))
    assert "line 11: a quote opens here and closes on line 81" in refusal("rows.csv", *PLAIN)
    for between in (["", "A,1,x", "short", "B,0,y"], []):
        Path("rows.csv").write_text("\n".join([*rows[:10], 'A,1,"x', *between, 'B,0,y"', *rows[81:]]))
        assert "line 11: a quote opens here" in refusal("rows.csv", *PLAIN)
    for note in ("Called twice,\nno answer", "12 High St\nFlat 2, Leeds, UK"):
        Path("rows.csv").write_text("\n".join([*rows[:10], f'A,1,"{note}"', *rows[11:]]))
        assert bundle_of("rows.csv", *PLAIN)["rows"]["used"] == 100


def test_series_in_another_order_are_refused():
    with pytest.raises(InputError, match="indexes differ"):
        fairpolicy.measure(approved=TABLE.d.sort_values(), groups={"g": TABLE.g})


def test_a_delta_table_is_read_as_it_stands():
    write_deltalake("table", TABLE.assign(d=1), partition_by=["g"])
    write_deltalake("table", TABLE, mode="overwrite", partition_by=["g"])
    DeltaTable("table").delete("age > 60")
    expected = fairpolicy.measure(TABLE[TABLE.age <= 60], approved="d=1", groups="g")
    assert fairpolicy.measure("table", approved="d=1", groups="g").attributes == expected.attributes
    partition = fairpolicy.measure("table/g=A", approved="d=1", groups="age:40")
    assert partition.rows.used == ((TABLE.age <= 60) & (TABLE.g == "A")).sum()


def test_an_iceberg_table_is_refused():
    Path("table/metadata").mkdir(parents=True)
    Path("table/metadata/00001-abc.metadata.json").write_text("{}")
    Path("table/data").mkdir()
    TABLE.to_parquet("table/data/part.parquet")
    for folder in ("table", "table/data"):
        assert "Iceberg" in refusal(folder, *PLAIN)


def test_the_null_of_a_databases_export_is_a_blank():
    gaps = TABLE.assign(g=TABLE["g"].mask(TABLE.index % 7 == 0), age=TABLE["age"].mask(TABLE.index % 9 == 0))
    gaps.to_csv("blank.csv", index=False)
    gaps.to_csv("null.csv", index=False, na_rep="\\N")
    blank, null = (fairpolicy.measure(it, approved="d=1", groups=["g", "age:25"]) for it in ("blank.csv", "null.csv"))
    assert [each.unknown.counts.rows for each in null.attributes] == [286, 223]
    assert null.attributes == blank.attributes
