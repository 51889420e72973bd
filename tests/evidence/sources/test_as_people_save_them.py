"""Each form of a file gives the clean file's figures or, where it is ambiguous, a message that names the cause."""

import gzip
import os
import re
import sys
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import NAMED, OPTIONS, applications, bundle_of, figures, refusal

import fairpolicy
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.tally.model import add_up
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.schemas.columns import Columns

# Longer than the stretch that is looked at before the reading starts.
TABLE = applications(3000)[["id", "sex", "race", "age", "pd", "decision", "default"]].assign(note="a, b")
TABLE["pd"] = TABLE["pd"].round(5)
CLEAN = TABLE.to_csv(index=False)
LINES = CLEAN.splitlines(keepends=True)
EXPECTED = figures(fairpolicy.measure(TABLE, **NAMED))


def csv_of(frame=TABLE, **options):
    return frame.to_csv(index=False, **options)


def far_down(line):
    return "".join([*LINES[:2500], line, *LINES[2500:]])


def measured(content, name="a.csv", **named):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return fairpolicy.measure(name, **NAMED | named)


def percentages(mark):
    return TABLE.assign(pd=TABLE["pd"].map(lambda p: f"{p * 100:.3f} %".replace(".", mark), na_action="ignore"))


FORMS = {
    "semicolons": csv_of(sep=";"),
    "semicolons and decimal commas": csv_of(sep=";", decimal=","),
    "quoted decimal commas": csv_of(decimal=","),
    "bars": csv_of(sep="|"),
    "a line that names the separator": "sep=;\n" + csv_of(sep=";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": csv_of(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Windows-1252, gzipped": gzip.compress(CLEAN.encode("cp1252")),
    "Windows-1252, only far down": csv_of(TABLE.sort_values("race", key=lambda r: r == "Español")).encode("cp1252"),
    "old Mac line ends": csv_of(lineterminator="\r"),
    "line ends that change far down": "".join(LINES[:2500]) + "".join(LINES[2500:]).replace("\n", "\r\n"),
    "a title": 'Decisions, "Q3"\n\nConfidential\n' + CLEAN,
    "a title of two lines": '"Decisions\nof Q3",,\n' + CLEAN,
    "a row of codes": "X1,X2,X3,X4,X5,X6,X7,X8\n" + CLEAN,
    "a name of two lines": CLEAN.replace("note", '"the\nnote"', 1),
    "empty rows at the end": CLEAN + ",,,,,,,\n\n   \n\x1a",
    "empty cells far down": far_down(",,,,,,,\n"),
    "empty quotes far down": far_down('"","","","","","","",""\n'),
    "spaces far down": far_down(" \t \n"),
    "a separator after the header": CLEAN.replace("\n", ",\n", 1),
    "a separator after each line": CLEAN.replace("\n", ",\n"),
    "names in other case": csv_of(TABLE.rename(columns=lambda name: f" {name.upper()}\xa0")),
    "values in other case": re.sub(r"(?m)^(\d*7),female(.*)approved", r"\1, FEMALE \2Approved\t", CLEAN),
    "1.0 for 1": csv_of(TABLE.astype({"default": float, "age": float})),
    "TRUE": csv_of(TABLE.assign(default=TABLE["default"].map({1: "TRUE", 0: "FALSE"}))),
    "Y": csv_of(TABLE.assign(default=TABLE["default"].map({1: "Y", 0: "n"}).fillna("NA"))),
    "percentages": csv_of(percentages(".")),
    "percentages with commas": csv_of(percentages(","), sep=";"),
    "exponents": csv_of(float_format="%.6E", sep=";", decimal=","),
    "JSON Lines in UTF-16": TABLE.to_json(orient="records", lines=True, force_ascii=False).encode("utf-16"),
    "JSON Lines with a mark": TABLE.to_json(orient="records", lines=True).encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_changes_no_figure(form):
    assert figures(measured(FORMS[form])) == EXPECTED


@pytest.mark.parametrize("name", ["it's [Q3] *.csv", 'a "b" #1?.csv', "no suffix", "csv.xlsx", "~a.csv.gz"])
def test_odd_file_names(name):
    Path("it's Q .csv").write_text("another file")
    assert figures(measured(CLEAN, name)) == EXPECTED


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_odd_column_names(name):
    odd = 'P(default) [%] "o\'k"'
    frame = TABLE.rename(columns={"pd": odd})
    write = {"a.csv": frame.to_csv, "a.parquet": frame.to_parquet}.get(name)
    write(name) if write else frame.to_json(name, orient="records", lines=True)
    assert figures(fairpolicy.measure(name, **NAMED | {"score": odd})) == EXPECTED


def test_groups_may_be_called_none_or_na():
    names = measured(CLEAN.replace("White", "NA")).by_group.loc["race"].index
    assert list(names) == ["Black", "Español", "NA", "None"]


def test_a_row_with_only_an_id_is_left_out_in_the_open():
    rows = measured(far_down("9999,,,,,,,\n,,,,,,,\n")).rows
    assert (rows.read, [each.rows for each in rows.left_out]) == (3001, [1])


@pytest.mark.parametrize(
    ("separator", "others", "written", "mark", "count"),
    [
        (",", "1", '"1,234"', None, None),
        (",", "1", '"1,234"', "point", 1234),
        (",", "1", '"1,234,567"', None, 1234567),
        (",", "1", '"1,234.0"', None, 1234),
        (",", "1", "1 234", None, 1234),
        (",", "1", "1'234", None, 1234),
        (",", "1", "1.000", None, 1),
        (",", "1", "1.000", "comma", 1000),
        (";", "1", "1,000", None, 1),
        (";", "1", "1.000", None, None),
        (";", "1,0", "1.000", None, 1000),
        (";", "1,0", "1.234.567,00", None, 1234567),
        (";", "1.0", "1.000", None, 1),
        (";", "1.0", "1,000", None, None),
    ],
)
def test_a_mark_before_three_digits_is_never_guessed(separator, others, written, mark, count):
    rows = [("g", "ok", "n"), ("a", "yes", others), ("a", "no", others), ("b", "yes", written)]
    Path("a.csv").write_text("".join(separator.join(row) + "\n" for row in rows))
    options = ["--approved", "ok=yes", "--group", "g", "--count", "n", *(["--decimal-mark", mark] if mark else [])]
    if count is None:
        assert re.search(r'line 4, column "n": .* two ways. Give --decimal-mark', refusal("a.csv", *options))
    else:
        assert bundle_of("a.csv", *options)["rows"]["used"] == count + 2


def test_a_value_of_another_type_far_down_is_not_lost():
    Path("a.csv").write_text(far_down("1,male,White,30,high,approved,0,\n"))
    assert 'line 2501, column "pd": "high" is not a probability' in refusal("a.csv")
    whole = '{"g": 1, "ok": true, "w": 1}\n{"g": 2, "ok": false, "w": 1}\n' * 15_000
    Path("a.jsonl").write_text(whole + '{"g": "other", "ok": "Y", "w": 0.5, "late": "x"}\n' * 2)
    frame = pd.read_json("a.jsonl", lines=True, dtype=False).astype(object)
    frame["w"] = pd.Series([1] * 30_000 + [0.5] * 2, dtype=object)
    for data in ("a.jsonl", frame):
        evidence = fairpolicy.measure(data, approved="ok=yes", groups=["g", "late"], weight="w")
        assert evidence.by_group["approved"].tolist() == [15_000, 0, 2, 2]
        assert evidence.attributes[0].groups[2].cells[0].weight == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (far_down("1,Jane Roe,White\n"), "line 2501: the header has 8 values, but this row has 3"),
        (far_down('1,"Jane Roe,White\n'), "line 2501: a quoted value is never closed"),
        (far_down(f"1,male,White,30,0.1,approved,0,{'Roe' * 1_000_000}\n"), "longer than the limit of 2,000,000"),
        ("Roe" * 1_000_000, "line 1: is longer than the limit"),
        ("," * 30_000 + "sex\n", "the limit is 20,000"),
        (gzip.compress(CLEAN.encode())[:-2000], "gzip file that is damaged or cut short"),
        (CLEAN.encode() + "1,male,Roe é,30,0.1,approved,0,\n".encode("cp1252"), "Save it in one encoding"),
        (b"PAR1 Roe", "Parquet file that is cut short"),
        (b"PK\x03\x04 Roe", "a workbook that is damaged or cut short"),
        (b"\xd0\xcf\x11\xe0 Roe", "is not a workbook"),
        (bytes(12) + b"\xc2\xea\x81\x60 Roe", "SAS data set that cannot be read"),
        (bytes(range(256)), "is not text"),
        (" \n,,\n", "is empty"),
        ('{"sex": "a"}\n\n{"sex": "Roe"\n', "line 3: is not one whole JSON object"),
        ('# exported\n{"sex": "Roe"}\n', "line 1: is not one whole JSON object"),
        ('{"sex": "Roe"}\n{"Sex": "Roe"}\n', 'has the keys "Sex", "sex"'),
        (CLEAN.replace("note", "SEX").replace("sex", "Sex", 1), 'has 2 columns called "sex"'),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) and len(value) < 70 else "",
)
def test_a_broken_file_is_refused_without_quoting_a_row(content, message):
    Path("a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    error = refusal("a.csv")
    assert message in error
    assert "Roe" not in error


@pytest.mark.parametrize("header", ["", "a,b,c,d\n", "Title\n"])
@pytest.mark.parametrize("rows", [1, 2, 40])
def test_a_wrong_header_never_shows_a_row(header, rows):
    Path("a.csv").write_text(header + "".join(f"Agnes,Roe,{1980 + n},approved\n" for n in range(rows)))
    error = refusal("a.csv", "--approved", "approved=1", "--group", "age")
    assert 'has no column "age"' in error
    assert not re.search("Agnes|Roe|1980", error)


def test_a_misspelt_column_gets_the_nearest_name():
    Path("a.csv").write_text(CLEAN)
    assert 'Did you mean "race"?' in refusal("a.csv", "--approved", "decision=approved", "--group", "rase")


def test_a_fault_in_a_folder_names_its_file():
    Path("log").mkdir()
    Path("log/1.csv").write_text(CLEAN)
    Path("log/2.csv").write_text(LINES[0] + "\n1,male,White,30,1.7,approved,0,\n")
    assert 'log, 2.csv, line 3, column "pd"' in refusal("log")
    Path("log/2.csv").write_text(far_down("1,2\n"))
    assert "log/2.csv, line 2501: the header has 8" in refusal("log")
    Path("log/2.csv").write_text(csv_of(TABLE.drop(columns="race")))
    assert 'log/2.csv, header: has no column "race"' in refusal("log")
    Path("log/2.csv").write_bytes(gzip.compress(far_down("  \n").encode()))
    assert bundle_of("log")["rows"]["read"] == 6000


def test_sheets():
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame({"About": ["the data"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Q3", startrow=3, startcol=2, index=False)
    assert figures(fairpolicy.measure("a.xlsx", **NAMED)) == EXPECTED
    with pd.ExcelWriter("a.xlsx", mode="a") as book:
        TABLE[:9].assign(age=[30] * 8 + ["old"]).to_excel(book, sheet_name="Q4", startrow=3)
    assert 'the sheets "Q3", "Q4". Name one after a #' in refusal("a.xlsx")
    assert bundle_of("a.xlsx#q3")["data"]["query"] == 'sheet "Q3"'
    assert 'sheet "Q4", row 13, column "age"' in refusal("a.xlsx#Q4")
    assert 'has no sheet "Q5"' in refusal("a.xlsx#Q5")


def test_merged_cells_hold_for_all_their_rows():
    book = openpyxl.Workbook()
    for row in [("g", "ok", "n"), ("a", "yes", 3), (None, "no", 1), ("b", "yes", 1), (None, "no", 1)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save("a.xlsx")
    evidence = fairpolicy.measure("a.xlsx", approved="ok=yes", groups="g", count="n")
    assert evidence.by_group["approval_rate"].tolist() == [0.75, 0.5]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the copy has a name while it is read")
def test_no_copy_of_the_rows_has_a_name_on_disk(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    Path("a.csv").write_bytes(FORMS["UTF-16"])
    source = open_source("a.csv", ["sex"])
    assert source.run(f"SELECT COUNT(*) FROM {source.relation}") == [(3000,)]
    assert figures(bundle_of("-", stdin=FORMS["UTF-16"])) == figures(bundle_of("a.csv"))
    assert not os.listdir(scratch)  # noqa: PTH208


@pytest.mark.parametrize(
    ("module", "start", "extra"),
    [("python_calamine", b"\xd0\xcf\x11\xe0", "excel"), ("pyreadstat", b"HEADER RECORD*******", "sas")],
)
def test_a_missing_reader_is_named_with_its_install_command(monkeypatch, module, start, extra):
    monkeypatch.setitem(sys.modules, module, None)
    Path("a").write_bytes(start)
    assert f'pip install "fairpolicy[{extra}]"' in refusal("a")


WEIGHTED = applications(400)
WEIGHTED_COLUMNS = Columns(**NAMED, weight="w", group_probabilities="proxy=p_a,p_b")


def tally_of(data):
    return count_applications(open_source(data, WEIGHTED_COLUMNS.names_read), WEIGHTED_COLUMNS)


@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**31),
    cut=st.integers(50, 350),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_shuffling_dividing_or_saving_otherwise_changes_no_figure(seed, cut, separator, decimal, encoding, ending):
    shuffled = WEIGHTED.sample(frac=1, random_state=seed).sample(frac=1, random_state=seed, axis="columns")
    decimal = decimal if separator == ";" else "."
    shuffled[:cut].to_csv(
        "1.csv", index=False, sep=separator, decimal=decimal, encoding=encoding, lineterminator=ending
    )
    shuffled[cut:].to_parquet("2.parquet")
    whole = tally_of(WEIGHTED)
    assert add_up([tally_of("1.csv"), tally_of("2.parquet")]) == whole
    assert tally_of(["2.parquet", "1.csv"]) == whole
    assert tally_of(shuffled) == whole


def test_options_stand_in_the_configuration_too():
    Path("a.csv").write_text(CLEAN)
    Path("fairpolicy.yaml").write_text(
        "columns:\n  preset: hmda\n  approved: decision=approved\n  groups: sex\n  decimal_mark: point\n"
    )
    columns = bundle_of("a.csv", *OPTIONS[2:8])["settings"]["columns"]
    assert columns.keys() == {"approved", "good_payer", "score", "score_means", "groups", "decimal_mark"}
