"""Files as other systems export them: footers, no header, archives, escapes, and tables that have changed."""

import csv
import gzip
import io
import json
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from deltalake import DeltaTable, write_deltalake
from running import run, shared
from tables import OPTIONS, applications, bundle_of, figures, refusal

import fairpolicy
from fairpolicy.core.errors import InputError
from fairpolicy.evidence.sources import open_source

PLAIN = "--approved", "d=1", "--group", "g"
TABLE = pd.DataFrame(
    {"id": range(1, 201), "g": ["A", "B"] * 100, "d": [1] * 120 + [1, 0] * 20 + [0] * 40, "note": "ok"}
).assign(bad=lambda it: (it["id"] % 7 == 0).astype(int))
RIGHT = {"A": (80, 100), "B": (60, 100)}
CLEAN = TABLE.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
NAMES = "id,g,d,note,bad"
FOOTER, REPEATED = "they are a footer below the table", "they repeat the header"


def approved(bundle):
    return {it["name"]: (it["counts"]["approved"], it["counts"]["rows"]) for it in bundle["attributes"][0]["groups"]}


def left_out(bundle):
    return {each["reason"]: each["rows"] for each in bundle["rows"].get("left_out", [])}


def saved(content, name="a.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def zipped(**members):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "a.zip"


@pytest.mark.parametrize(
    ("file", "options", "right", "lines"),
    [
        (
            "short-footer.csv",
            "--score fico --score-means points --cutoff 700 --group home",
            [(90, 100), (60, 100)],
            {FOOTER: 2},
        ),
        (
            "repeated-header.csv",
            "--score p --score-means default --cutoff 0.2 --group g",
            [(100, 100), (100, 100)],
            {REPEATED: 1},
        ),
        ("space-separated.asc", "--approved credit_risk=1 --group age:26", [(60, 100), (75, 100)], {}),
        (
            "no-header.txt",
            "--column-names fico,month,first,kind,ltv --score fico --score-means points --cutoff 660 --group first",
            [(100, 100), (0, 100)],
            {},
        ),
        ("backslash-quotes.csv", "--approved d=1 --group g", [(80, 100), (60, 100)], {}),
        ("nul-cells.csv", "--approved d=1 --group g", [(80, 100), (60, 100)], {}),
        ("zipped.csv.zip", "--approved d=1 --group g", [(80, 100), (60, 100)], {}),
        ("dollar-amounts.csv", "--approved d=1 --group GrAppv:50000", [(102, 252), (100, 100)], {}),
        ("lower-is-better.csv", "--score decile --score-means risk --cutoff 4 --group g", [(150, 200), (100, 200)], {}),
        ("repeated-column.csv", "--approved decile=2 --group g", [(80, 100), (60, 100)], {}),
    ],
)
def test_the_shared_cases(file, options, right, lines):
    bundle = bundle_of(shared(f"cases/files/{file}"), *options.split())
    assert (sorted(approved(bundle).values()), left_out(bundle)) == (sorted(right), lines)


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_recoded_register_is_told_what_the_preset_expects(is_shared):
    header = "derived_ethnicity,derived_race,derived_sex,applicant_age,applicant_age_above_62,action_taken\n"
    like = header + "Joint,White,Male,<25,No,1\nJoint,White,Male,<25,No,0\n" * 5
    file = shared("cases/files/recoded-hmda.csv") if is_shared else saved(like)
    error = refusal(file, "--preset", "hmda")
    assert "the preset hmda expects 1 or 2 for approved and 3 for declined" in error
    assert "--declined" not in error
    assert left_out(bundle_of(file, "--preset", "hmda", "--approved", "action_taken=1")) == {}


def aligned(table=TABLE):
    return "".join("".join(f"{cell:>8}" for cell in row) + "  \n" for row in [list(table), *table.to_numpy()])


def escaped(note):
    return HEADER + BODY.replace("ok", note)


FORMS = {
    "a footer after an empty line": (CLEAN + "\n\nSum funded: 1,200\nConfidential\n", {FOOTER: 2}),
    "a count of rows": (HEADER + "--,-,--,----,---\n" + BODY + "\n(200 rows affected)\n", {FOOTER: 1}),
    "a footer with a rule": (CLEAN + "=====\nEnd of report\n*****\n", {FOOTER: 3}),
    "a trailer": (CLEAN + "TRAILER,200", {FOOTER: 1}),
    "a footer from a spreadsheet": (CLEAN + ',,,,\r\n"Source: core, Q3",,,,\r\n', {FOOTER: 1}),
    "a row of totals": (CLEAN + "Total,,140,,28\n", {FOOTER: 1}),
    "a footer in a gzip file": (gzip.compress(f"{CLEAN}End of report\n".encode()), {FOOTER: 1}),
    "a footer in UTF-16": (f"{CLEAN}\nEnde des Berichts\n".encode("utf-16"), {FOOTER: 1}),
    "a footer far down": (escaped("x" * 2000) + "End of report\n", {FOOTER: 1}),
    "files put end to end": (HEADER + "".join(ROWS[:70]) + "\ufeff" + HEADER + "".join(ROWS[70:]), {REPEATED: 1}),
    "a header that comes again in quotes": (
        HEADER + "".join(ROWS[:70]) + TABLE[70:].to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC),
        {REPEATED: 1},
    ),
    "a header that comes again in capitals": (
        HEADER + "".join(ROWS[:70]) + "\x1a" + HEADER.upper() + "".join(ROWS[70:]),
        {REPEATED: 1},
    ),
    "a header that comes again in any letter case": (
        "Group,g,d\n" + "x,A,1\nx,B,1\n" * 60 + "gRoUp,G,D\n" + "x,A,1\nx,B,0\n" * 20 + "x,A,0\nx,B,0\n" * 20,
        {REPEATED: 1},
    ),
    "a header far down, below values that hold its names": (
        HEADER + "".join(ROWS[:199]).replace("ok", "g d " * 700) + "Id, G, D, Note, Bad\n" + ROWS[199],
        {REPEATED: 1},
    ),
    "values that are spelt like columns": (escaped("g").replace(",0\n", ",d\n"), {}),
    "a total that is also a value": (CLEAN + "Total,,140,,0\n", {FOOTER: 1}),
    "what SQL*Plus prints": (aligned(TABLE[["id", "g", "d"]]) + "\n200 rows selected.\n", {FOOTER: 1}),
    "what mysql prints": (
        "+---+---+\n| g | d |\n+---+---+\n"
        + "".join(f"| {g} | {d} |\n" for g, d in TABLE[["g", "d"]].to_numpy())
        + "+---+---+\n200 rows in set (0.00 sec)\n",
        {FOOTER: 1},
    ),
    "what psql prints": (TABLE[["g", "d"]].to_csv(index=False, sep="|") + "(200 rows)\n", {FOOTER: 1}),
    "totals under a column of groups": (TABLE[["g", "d", "note"]].to_csv(index=False) + "Total,140,\n", {FOOTER: 1}),
    "pages with a title": (
        "".join(f"Decisions\n\n{HEADER}{''.join(ROWS[at : at + 50])}" for at in range(0, 200, 50)) + "The end\n",
        {REPEATED: 6, FOOTER: 1},
    ),
    "spaces": (TABLE.assign(note=["two words", None] * 100).to_csv(index=False, sep=" "), {}),
    "columns lined up with spaces": (aligned(), {}),
    "two spaces between values": (TABLE.assign(id=TABLE["id"] ** 2).to_csv(index=False).replace(",", "  "), {}),
    "escaped quotes": (escaped(r'"said \"yes\", twice"'), {}),
    "one escaped quote in each row": (escaped(r'"a 27\" screen"'), {}),
    "an escaped quote at the end": (escaped(r'"27\""'), {}),
    "a backslash before a closing quote": (escaped(r'"C:\"'), {}),
    "JSON in a cell": (TABLE.assign(note=json.dumps({"a": 'x"y'})).to_csv(index=False), {}),
    "a last value of two lines": (TABLE[["id", "g", "d"]].assign(n="see\nthe file").to_csv(index=False), {}),
    "NULs that fill values": (HEADER + BODY.replace("A", "A\0\0\0").replace("ok", "\0"), {}),
    "NULs far down": (HEADER + BODY.replace("ok", "x" * 500).replace("200,B", "200,B\0"), {}),
    "NULs that fill to a width": (
        HEADER + "".join(row.replace("ok", "abcdefgh"[: at % 9].ljust(8, "\0")) for at, row in enumerate(ROWS)),
        {},
    ),
    "NULs in Windows-1252": ((HEADER + BODY.replace("ok", "é\0")).encode("cp1252"), {}),
    "a column twice": (TABLE[["g", "d", "id", "d"]].to_csv(index=False), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_figures_and_counts_what_is_left_out(form):
    content, lines = FORMS[form]
    bundle = bundle_of(saved(content), *PLAIN)
    assert (approved(bundle), left_out(bundle), bundle["rows"]["used"]) == (RIGHT, lines, 200)


def test_lines_that_are_left_out_are_said_and_keep_the_others_in_place():
    said = run("evidence", saved(CLEAN + "End of report\n"), *PLAIN).stdout
    assert f"Left out, 1 of 201 rows: {FOOTER}." in said
    scored = "--score", "id", "--score-means", "risk", "--policy", "credit-decisions"
    assert f"Left out, 1 of 201 rows: {FOOTER}." in run("remediate", "a.csv", *PLAIN, *scored).stdout
    twice = CLEAN + HEADER + "201,A,1,ok,x\nEnd of report\n"
    assert 'line 203, column "bad"' in refusal(saved(twice), *PLAIN, "--count", "bad")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "201,B", "line 202: the header has 5 values, but this row has 2"),
        (CLEAN + "\n201,B\n", "line 203: the header has 5 values, but this row has 2"),
        ("name,g,d\n" + "Jo Poe,A,1\nAl Doe,B,0\n" * 5 + "Mary Ann Roe,A", "line 12: the header has 3"),
        ("name,g,d\n\n" + "Jo Poe,A,1\n\nAl Doe,B,0\n\n" * 5 + "Ann Roe\n", "line 23: the header has 3"),
        ("g,d,id\n" + "A,1,7\nB,0,8\n" * 5 + "\nC,1\n", "line 13: the header has 3"),
        (CLEAN + "Page two\n" + BODY, "line 202: the header has 5 values, but this row has 1"),
        (HEADER + BODY + "\0" * 4096 + "k,0\n" + BODY, "line 202: has NUL bytes in place of text"),
        (CLEAN + "\0" * 4096 + BODY, "line 202: has NUL bytes in place of text"),
        (CLEAN + "X201,A,1\n", "line 202: the header has 5"),
        (CLEAN + "NULL,C\n", "line 202: the header has 5"),
        ("name,g,d\n" + "Jo Poe,A,1\nAl Doe,B,0\n" * 5 + "Mary Ann van der Roe", "line 12: the header has 3"),
        ("Roe,A,1,7.5,31\nname,g,d,x,y\n" + "Poe,A,1,2.5,40\nDoe,B,0,3.5,50\n" * 5, "line 1: looks like an"),
        ("g  x  d  town\n" + "A  0  1  Rome\nB  1  0  Oslo\n" * 5 + "A     0  1 Roe\n", "line 12: has values that"),
        (CLEAN + TABLE[["id", "g", "bad", "note", "d"]].to_csv(index=False), "line 202: is another header"),
        (CLEAN + "ID,G,BAD,NOTE,D\r\n" + BODY, "line 202: is another header"),
        (CLEAN + "id,g,d,note,good\n" + BODY, "line 202: is another header"),
        ("".join(ROWS[:20]) + HEADER + "".join(ROWS[20:]), "line 1: looks like an application"),
        (BODY, "If the file has no header, give --column-names A,B,..."),
        (CLEAN.encode("utf-16-le"), "is not text"),
    ],
    ids=range(19),
)
def test_what_might_be_an_applicant_is_never_dropped(content, message):
    error = refusal(saved(content), *PLAIN)
    assert message in error
    assert "Roe" not in error


PASTED = TABLE.rename(columns={"g": "gender", "d": "decision"})
BOTH_SIDES = "--approved", "decision=1", "--declined", "decision=0", "--group", "gender"


def pasted(header):
    return saved(PASTED[:70].to_csv(index=False) + f"{header}\n" + PASTED[70:].to_csv(index=False, header=False))


@pytest.mark.parametrize("options", [(), ("--score", "id", "--score-means", "risk"), ("--where", "note=ok")])
def test_a_second_header_in_odd_letter_case_is_left_out(options):
    bundle = bundle_of(pasted("iD,gEnder,deCision,noTe,bAd"), *BOTH_SIDES, *options)
    assert (approved(bundle), left_out(bundle)) == (RIGHT, {REPEATED: 1})


@pytest.mark.parametrize(
    "header",
    [
        "id,sex,result,note,bad",
        "id,gEnder,bad,note,deCision",
        "number,sex,result,remark,default",
        "id,sex,result,note,bad,branch",
    ],
)
def test_a_second_header_with_other_names_is_refused(header):
    assert "a.csv, line 72: is another header" in refusal(pasted(header), *BOTH_SIDES)


def test_an_applicant_with_no_number_is_no_header():
    bundle = bundle_of(pasted("X1,A,withdrawn,late,unknown"), *BOTH_SIDES)
    assert (approved(bundle), bundle["rows"]["read"], REPEATED in left_out(bundle)) == (RIGHT, 201, False)


def test_an_id_like_the_others_shows_that_a_row_of_new_words_is_no_header():
    table = PASTED.assign(id="A" + PASTED["id"].astype(str)).to_csv(index=False).splitlines(keepends=True)
    bundle = bundle_of(saved("".join([*table[:70], "A999,X,withdrawn,late,unknown\n", *table[70:]])), *BOTH_SIDES)
    assert (approved(bundle), bundle["rows"]["read"]) == (RIGHT, 201)


def test_a_split_has_no_header_among_its_rows():
    outcomes = "--good-payer", "bad=0", "--bad-payer", "bad=1", "--group", "gender"
    result = run("split", pasted("iD,gEnder,deCision,noTe,bAd"), *outcomes, "--id", "id", "-o", "split")
    assert f"Left out, 1 line: {REPEATED}." in result.stderr
    assert sorted(pd.concat(map(pd.read_csv, Path("split").glob("*.csv")))["id"]) == list(TABLE["id"])


@pytest.mark.parametrize("text", [CLEAN, escaped("ok\0\0"), TABLE.to_json(orient="records", lines=True)], ids=range(3))
@pytest.mark.parametrize("line", [20, 150])
@pytest.mark.parametrize(("column", "rows"), [(0, 1), (0, 3), (3, 2), (5, 0.3), (8, 1), (10, 1)])
def test_a_short_hole_is_refused(text, line, column, rows):
    lines = text.splitlines(keepends=True)
    start, size = len("".join(lines[: line - 1])) + column, int(rows * len(lines[line - 1]))
    error = refusal(saved(text[:start] + "\0" * size + text[start + size :]), *PLAIN)
    assert f"a.csv, line {line}: has NUL bytes in place of text" in error


@pytest.mark.parametrize(
    ("column", "pad", "width"), [("id", str.rjust, 8), ("g", str.rjust, 4), ("note", str.ljust, 300)]
)
def test_a_column_that_is_filled_to_one_width_has_no_holes(column, pad, width):
    rows = [dict(zip(NAMES.split(","), row.split(","), strict=True)) for row in ROWS]
    lines = [",".join((row | {column: pad(row[column], width, "\0")}).values()) for row in rows]
    assert approved(bundle_of(saved(HEADER + "".join(lines)), *PLAIN)) == RIGHT
    lines[98:100] = ["\0" * len(lines[98]) + lines[99]]
    assert "line 100: has NUL bytes in place of text" in refusal(saved(HEADER + "".join(lines)), *PLAIN)


def test_holes_of_one_width_before_some_rows_are_no_filling():
    lines = ["\0" * 13 + row if number in range(120, 180, 10) else row for number, row in enumerate(ROWS, 2)]
    assert "line 120: has NUL bytes in place of text" in refusal(saved(HEADER + "".join(lines)), *PLAIN)


def tarred(mode):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        archive.add(saved(CLEAN))
    return packed.getvalue()


OTHER_KINDS = {
    "is text in EBCDIC": [
        lambda: CLEAN.encode("cp037"),
        lambda: CLEAN.replace("\n", "\x85").replace(",", ";").encode("cp273"),
        lambda: gzip.compress(aligned().replace("\n", "\0").encode("cp500")),
    ],
    "is text in UTF-32": [lambda: CLEAN.encode("utf-32")],
    'holds "a.zip", which is a ZIP archive too': [
        lambda: Path(zipped(**{"a.zip": Path(zipped(a=CLEAN)).read_bytes()})).read_bytes()
    ],
    "is a gzip file that holds no text": [
        lambda: gzip.compress(gzip.compress(CLEAN.encode())),
        lambda: gzip.compress(TABLE.to_parquet()),
    ],
    "is a tar archive": [lambda: tarred("w"), lambda: tarred("w:gz")],
    "is a bzip2 archive": [lambda: tarred("w:bz2")],
    "is an xz archive": [lambda: tarred("w:xz")],
}


@pytest.mark.parametrize("cause", OTHER_KINDS)
def test_a_file_that_is_not_read_is_called_what_it_is(cause):
    for content in OTHER_KINDS[cause]:
        assert f"data: {cause}" in refusal(saved(content(), "data"), *PLAIN)


@pytest.mark.parametrize("last", ["Total Car Care of Ohio,B,0,ok", "Total Care,B,0,", "All,B,0,"])
def test_a_last_applicant_whose_name_sounds_like_a_total(last):
    bundle = bundle_of(saved("name,g,d,note\n" + "Jo Poe,A,1,ok\nAl Doe,B,0,ok\n" * 5 + last), *PLAIN)
    assert (approved(bundle), left_out(bundle)) == ({"A": (5, 5), "B": (0, 6)}, {})


def test_a_header_among_rows_that_have_column_names():
    options = *PLAIN, "--column-names", NAMES
    bundle = bundle_of(saved("".join(ROWS[:70]) + HEADER + "".join(ROWS[70:])), *options)
    assert (approved(bundle), left_out(bundle)) == (RIGHT, {REPEATED: 1})
    error = refusal(saved(BODY + "id,g,bad,note,d\n" + BODY), *options)
    assert "line 201: is a header, but has not the columns of --column-names" in error


@pytest.mark.parametrize("name", ["time", "tImE", "decided"])
def test_a_log_whose_columns_change_places_is_not_misread(name):
    log = TABLE.assign(time=pd.date_range("2026-03-01", periods=200, freq="10min").astype(str))
    later = log[100:][["id", "g", "bad", "note", "d", "time"]].rename(columns={"time": name})
    saved(log[:100].to_csv(index=False) + later.to_csv(index=False))
    result = run("monitor", "run", "a.csv", *PLAIN, "--model", "m", "--time", "time", "--backtest")
    assert (result.exit_code, "line 102: is another header" in result.stderr) == (2, True)


def test_a_footer_and_a_repeated_header_in_a_workbook():
    book, rows = openpyxl.Workbook(), TABLE.to_numpy().tolist()
    for row in [list(TABLE), *rows[:90], list(TABLE), *rows[90:], ["Total", None, 140], [], ["Source: core system"]]:
        book.active.append(row)
    book.save("a.xlsx")
    bundle = bundle_of("a.xlsx", *PLAIN)
    assert (approved(bundle), left_out(bundle)) == (RIGHT, {REPEATED: 1, FOOTER: 2})


@pytest.mark.parametrize("separator", ",;| \t")
def test_no_header(separator):
    file = saved(TABLE.to_csv(index=False, header=False, sep=separator))
    assert approved(bundle_of(file, *PLAIN, "--column-names", NAMES)) == RIGHT
    assert "line 1: --column-names has 6 names, but this row has 5" in refusal(
        file, *PLAIN, "--column-names", f"{NAMES},more"
    )


def test_column_names_serve_wherever_files_are_read():
    assert 'line 1, column "note"' in refusal(saved(BODY), *PLAIN, "--column-names", NAMES, "--count", "note")
    TABLE.to_excel("a.xlsx", index=False, header=False)
    for file in ("a.csv", "a.xlsx", saved(CLEAN, "with-header.csv")):
        evidence = fairpolicy.measure(file, approved="d=1", groups="g", column_names=list(TABLE))
        assert (evidence.rows.read, evidence.by_group["approved"].tolist()) == (200, [80, 60])
    Path("fairpolicy.yaml").write_text(
        f"columns:\n  column_names: [{NAMES}]\n  approved: d=1\n  good_payer: bad=0\n  groups: g\n"
    )
    investigation = json.loads(run("investigate", "a.csv", "--format", "json").stdout)
    assert investigation["comparisons"][0]["gap"] == pytest.approx(0.2)
    split = run("split", saved(BODY + "End of report\n"), "--id", "id", "-o", "split")
    assert f"Left out, 1 line: {FOOTER}." in split.stderr
    manifest = json.loads(Path("split/manifest.json").read_text())
    held_out = Path("split", manifest["held_out"]["data"]["source"])
    assert manifest["training"]["counts"]["rows"] + len(pd.read_csv(held_out)) == 200
    scored = saved(held_out.read_text() + "End of report\n", "scored.csv")
    assert bundle_of(scored, "--split", "split")["data"]["held_out_of"]


def test_every_command_reads_a_file_with_no_header():
    frame = applications(1200)[["sex", "history", "pd", "decision", "default"]].dropna()
    frame["new"] = frame["pd"] ** 2
    frame.to_csv("clean.csv", index=False)
    file, names = zipped(a=frame.to_csv(index=False, header=False)), ("--column-names", ",".join(frame))

    def without_the_file(fields):
        return {key: value for key, value in fields.items() if key not in ("data", "column_names")}

    def answer(command, *arguments):
        result = run(command, *arguments, *OPTIONS[:10], "--format", "json")
        assert result.exit_code < 2, result.stderr
        return json.loads(result.stdout, object_hook=without_the_file)

    for command, *own in [
        ("investigate", "--feature", "history"),
        ("remediate", "--cutoff", "0.3"),
        ("compare", "--candidate", "new", "--cutoff", "0.3"),
        ("alternatives", "--feature", "history", "--learner", "logistic", "--method", "reweighing", "--folds", "2"),
    ]:
        assert answer(command, file, *names, *own) == answer(command, "clean.csv", *own), command
    bundle_of(file, *OPTIONS[:10], *names)
    run("check", "bundle.json")  # starts the ledger
    result = run("reproduce", "bundle.json", file)
    assert result.exit_code == 0, result.stderr


def test_a_log_with_no_header():
    times = pd.date_range("2026-03-01", periods=200, freq="10min").astype(str)
    log = TABLE[["g", "d"]].assign(time=times)
    options = "monitor", "run", "log.csv", *PLAIN, "--model", "m", "--time", "time", "--backtest"
    log.to_csv("log.csv", index=False)
    expected = run(*options)
    log.to_csv("log.csv", index=False, header=False)
    found = run(*options, "--column-names", "g,d,time")
    assert (found.exit_code, found.stdout) == (expected.exit_code, expected.stdout)
    assert expected.exit_code != 2, expected.stderr


@pytest.mark.parametrize(("separator", "note"), [(",", r'"a \"b\""'), (" ", ""), (" ", '"a b"'), ("   ", "ok")])
def test_a_broken_line_in_a_log_loses_no_other(separator, note):
    rows = [f"2026-03-01T{at // 60:02}:{at % 60:02}:00,{'AB'[at % 2]},{at % 3 > 0:d},{note}\n" for at in range(400)]
    log = "time,g,d,note\n" + "".join(rows[:200]) + "2026-03-01T03:\n" + "".join(rows[200:])
    saved(log.replace(",", separator), "log.csv")
    result = run("monitor", "run", "log.csv", *PLAIN, "--model", "m", "--time", "time", "--backtest")
    assert "left out: 1 of 401." in " ".join(result.output.split())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("hole", ["\0" * 54, "2026-03-01T03:19:00,B,1,o" + "\0" * 28 + "\n"], ids=["rows", "a value"])
def test_a_hole_in_a_log_is_an_unreadable_row(hole, pack):
    rows = [f"2026-03-01T{at // 60:02}:{at % 60:02}:00,{'AB'[at % 2]},{at % 3 > 0:d},ok\n" for at in range(400)]
    saved(pack(("time,g,d,note\n" + "".join(rows[:200]) + hole + "".join(rows[200:])).encode()), "log.csv")
    result = run("monitor", "run", "log.csv", *PLAIN, "--model", "m", "--time", "time", "--backtest")
    assert f"left out: 1 of {400 + hole.count('2026')}." in " ".join(result.output.split())


def test_columns_of_one_name_that_differ_are_picked_by_number():
    file = saved(pd.concat([TABLE.assign(d=1 - TABLE["d"]), TABLE["d"]], axis="columns").to_csv(index=False))
    assert 'whose values differ. Write "d#1" for the first, or "d#2"' in refusal(file, *PLAIN)
    assert approved(bundle_of(file, "--approved", "d#2=1", "--group", "g")) == RIGHT
    assert approved(bundle_of(file, "--approved", "d#1=0", "--group", "g")) == RIGHT


def test_archives():
    bundle = bundle_of(zipped(**{"q3/a.csv": CLEAN, "__MACOSX/q3/._a.csv": "x", "README.md": "x"}), *PLAIN)
    assert (approved(bundle), bundle["data"]["query"]) == (RIGHT, 'file "q3/a.csv"')
    TABLE.to_excel("a.xlsx", index=False)
    file = zipped(**{"a.csv": HEADER, "b.xlsx": Path("a.xlsx").read_bytes()})
    assert 'holds the files "a.csv", "b.xlsx". Name one after a #' in refusal(file, *PLAIN)
    assert approved(bundle_of("a.zip#b.xlsx", *PLAIN)) == RIGHT
    assert 'holds no file "c.csv"' in refusal("a.zip#c.csv", *PLAIN)
    assert "holds no file of applications" in refusal(zipped(**{"README.md": "x"}), *PLAIN)


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (8, 1, "with a password"),
        (10, 9, "packed in a way"),
        (10, 12, "packed in a way"),
        (10, 14, "packed in a way"),
        (16, 7, "damaged"),
    ],
)
def test_an_archive_that_cannot_be_unpacked(offset, value, message):
    content = bytearray(Path(zipped(a=CLEAN)).read_bytes())
    content[content.index(b"PK\x01\x02") + offset] = value
    assert message in refusal(saved(bytes(content)), *PLAIN)


def test_an_archive_past_the_limit_is_not_unpacked(monkeypatch):
    monkeypatch.setattr("fairpolicy.evidence.sources.files.temp_copy.MOST_UNPACKED_BYTES", 1000)
    assert "unpacks to more than the limit" in refusal(zipped(a=CLEAN), *PLAIN)
    assert "unpacks to more than the limit" in refusal(zipped(a=gzip.compress(CLEAN.encode("utf-16"))), *PLAIN)
    TABLE.to_excel("a.xlsx", index=False)
    assert "unpacks to more than the limit" in refusal("a.xlsx", *PLAIN)


@pytest.mark.parametrize(
    ("written", "mark", "number"),
    [
        ("$60,000.00 ", None, 60_000),
        ("$60,000", None, 60_000),
        ("-$1,234,567", None, -1_234_567),
        ("£ 12.5", None, 12.5),
        ("60.000 €", None, 60_000),
        ("1.234,56\xa0€", None, 1234.56),
        ("$1.234", "point", 1.234),
        ("1,234 €", "comma", 1.234),
        ("1,234", None, None),
        ("$", None, None),
        ("1 234 567,50 €", None, 1_234_567.5),
        ("12€50", None, None),
        ("$100 $200", None, None),
        ("10 20", None, None),
        ("($1,200.00)", None, None),
    ],
)
def test_amounts_with_a_currency_sign(written, mark, number):
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("g", "sum"), ("A", written)])
    source = open_source("a.csv", ["g", "sum"])
    source.use_decimal_mark(mark)
    assert source.run(f"SELECT {source.number(source.column('sum'))} FROM {source.relation}") == [(number,)]


def in_two_currencies(first="${}"):
    sums = [(first if number <= 150 else "{} €").format(1000 + number) for number in TABLE["id"]]
    return TABLE.assign(sum=sums, land=["US"] * 150 + ["DE"] * 50)


@pytest.mark.parametrize("use", [("--amount", "sum"), ("--price", "sum"), ("--group", "sum:1100")])
def test_two_currencies_are_not_taken_for_one(use):
    in_two_currencies().to_parquet("a.parquet")
    cause = 'column "sum": is in €, but an earlier value is in $'
    assert f"a.csv, line 152, {cause}" in refusal(saved(in_two_currencies().to_csv(index=False)), *PLAIN, *use)
    assert f"a.parquet, row 151, {cause}" in refusal("a.parquet", *PLAIN, *use)
    chosen = bundle_of("a.csv", *PLAIN, *use, "--where", "land=US")
    plain = saved(in_two_currencies("{}").to_csv(index=False), "plain.csv")
    assert figures(chosen) == figures(bundle_of(plain, *PLAIN, *use, "--where", "land=US"))


def test_two_currencies_far_down_or_in_a_control():
    table = in_two_currencies("{}")
    assert approved(bundle_of(saved(table.to_csv(index=False)), *PLAIN, "--amount", "sum")) == RIGHT
    table.loc[120, "sum"] = "£1121"
    file = saved(table.to_csv(index=False))
    for use in (("--amount", "sum"), ("--group", "sum:1100")):
        assert 'line 152, column "sum": is in €' in refusal(file, *PLAIN, *use)
    for control in ("sum", "sum:1100"):
        result = run("investigate", file, *PLAIN, "--control", control)
        assert (result.exit_code, 'line 152, column "sum": is in €' in result.stderr) == (2, True)


@pytest.mark.parametrize("control", ["sum", "sum:1100"])
def test_two_currencies_in_a_control_whose_first_rows_have_no_sign(control):
    table = pd.concat([TABLE.assign(sum="1000", land="US")] * 15 + [in_two_currencies()])
    asked = "investigate", saved(table.to_csv(index=False)), *PLAIN, "--control", control
    result = run(*asked)
    assert (result.exit_code, 'line 3152, column "sum": is in €' in result.stderr) == (2, True)
    assert run(*asked, "--where", "land=US").exit_code == 0


@pytest.mark.parametrize("use", [("--amount", "sum"), ("--group", "sum:1100"), ("--by", "sum:1100")])
@pytest.mark.parametrize(
    ("code", "mark"), [("$1,500", "point"), ("0 €", "point"), ("99%", "point"), ("1.500", "comma")]
)
def test_a_code_that_is_declared_as_the_file_writes_it_is_not_known(use, code, mark):
    def measured(missing, *options):
        sums = [f"${1000 + number}" if number % 3 else missing for number in TABLE["id"]]
        file = saved(TABLE.assign(sum=sums).to_csv(index=False))
        return figures(bundle_of(file, *PLAIN, *use, "--decimal-mark", mark, *options))

    assert measured(code, "--unknown", f'sum="{code}"') == measured(None)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_transport_file_with_an_accented_letter(encoding):
    pyreadstat.write_xport(TABLE.replace({"g": {"A": "Espa~~ol"}}), "a.xpt")
    saved(Path("a.xpt").read_bytes().replace(b"Espa~~ol", "Español".encode(encoding).ljust(8)), "a.xpt")
    assert approved(bundle_of("a.xpt", *PLAIN)) == {"Español": (80, 100), "B": (60, 100)}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_stray_cells_at_the_edges_of_a_sheet_take_no_memory():
    book = openpyxl.Workbook()
    for row in [("g", "d", "n"), ("A", 1, 80), (None, 0, 20), ("B", 1, 60), ("B", 0, 40)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    for _ in range(4000):
        book.active.append(("A", 1, 0))
    book.active["AD1048576"], book.active["XFD2"] = " ", "see me"
    book.save("a.xlsx")
    script = (
        "import fairpolicy; fairpolicy.measure('a.xlsx', approved='d=1', groups='g', count='n', output='e.json');"
        "print(open('/proc/self/status').read())"
    )
    status = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 400_000
    assert approved(json.loads(Path("e.json").read_text())) == RIGHT


@pytest.mark.parametrize("address", ["s3://bucket/a.csv", "abfss://c@a.invalid/a", "https://a.invalid/a?sig=s3cret"])
def test_the_address_of_a_file_is_not_taken_for_a_database(address):
    error = refusal(address, *PLAIN)
    assert "addresses are not read. Copy the files to this machine" in error
    assert "s3cret" not in error


def test_a_folder_of_parquet_files_keeps_each_files_types():
    Path("parts").mkdir()
    for number in range(20):
        TABLE[number::20].assign(w=0.5 if number == 19 else 1).to_parquet(f"parts/{number:02}.parquet")
    evidence = fairpolicy.measure("parts", approved="d=1", groups="g", weight="w", weight_means="sample")
    assert sum(cell.weight for cell in evidence.overall.cells) == 195
    saved(Path("parts/07.parquet").read_bytes()[:-9], "parts/07.parquet")
    assert "07.parquet: is a Parquet file that is cut short" in refusal("parts", *PLAIN)


def test_a_column_that_a_delta_table_gained_is_blank_in_older_rows():
    write_deltalake("table", TABLE[["id", "d"]][:30])
    write_deltalake("table", TABLE, mode="append", schema_mode="merge")
    bundle = bundle_of("table", *PLAIN)
    assert (approved(bundle), bundle["attributes"][0]["unknown"]["counts"]["rows"]) == (RIGHT, 30)
    assert 'has no column "sex"' in refusal("table", "--approved", "d=1", "--group", "sex")


def commit(*actions):
    Path(f"table/_delta_log/{1:020}.json").write_text("".join(json.dumps(each) + "\n" for each in actions))


def first_commit(kind):
    actions = map(json.loads, Path(f"table/_delta_log/{0:020}.json").read_text().splitlines())
    return next(each[kind] for each in actions if kind in each)


def test_a_delta_table_with_deletion_vectors_is_refused():
    write_deltalake("table", TABLE)
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    protocol = {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}
    commit(protocol)
    assert approved(bundle_of("table", *PLAIN)) == RIGHT
    # Rows 3, 4, 7, 11, 18 and 29, in the table's log itself.
    inline = "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    vector = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": 44, "cardinality": 6}
    file = first_commit("add")
    removed = {"path": file["path"], "dataChange": True, "deletionTimestamp": 1}
    commit(protocol, {"remove": removed}, {"add": file | {"deletionVector": vector}})
    assert DeltaTable("table").version() == 1
    assert "with deletion vectors, which would be misread" in refusal("table", *PLAIN)


def test_a_delta_table_with_column_mapping_is_refused():
    write_deltalake("table", TABLE)
    about = first_commit("metaData")
    schema = json.loads(about["schemaString"])
    for number, field in enumerate(schema["fields"], 1):
        field["metadata"] = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": field["name"]}
    settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "5"}
    commit(
        {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}},
        {"metaData": about | {"schemaString": json.dumps(schema), "configuration": settings}},
    )
    with pytest.raises(InputError, match="with column mapping, which would be misread"):
        fairpolicy.measure("table", approved="d=1", groups="g")
