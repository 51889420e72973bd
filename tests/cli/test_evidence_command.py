from pathlib import Path

import pytest
from running import run

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio, write_portfolio

HEADER = "id,sex,age,pd,decision,default\n"
ROWS = "".join(
    f"{i},{'fm'[i % 2]},{20 + i},0.{i % 9},{'approved' if i % 9 < 5 else 'declined'},{int(i % 9 > 5)}\n"
    for i in range(40)
)
DECISION = "--approved decision=approved"
ALL = f"{DECISION} --good-payer default=0 --score pd --score-means default --group sex --group age:25,62"

REFUSALS = {
    "missing column": ("", f"{DECISION} --group sxe", 'data.csv, header: has no column "sxe". Did you mean "sex"?'),
    "text in a score": ("9,f,30,high,approved,0\n", ALL, 'data.csv, line 42, column "pd": "high" is not a probability'),
    "probability of 1.7": ("\n9,f,30,1.7,approved,0\n", ALL, 'line 43, column "pd": "1.7" is not a probability'),
    "infinite points": (
        "9,f,30,inf,approved,0\n",
        "--score pd --score-means points --cutoff 1 --group sex",
        '"inf" is not a',
    ),
    "text in a band": ("9,f,old,0.1,approved,0\n", ALL, 'line 42, column "age": "old" is not a number'),
    "short row": ("9,f,30\n", ALL, "data.csv, line 42: the header has 6 values, but this row has 3"),
    "long row": ("9,f,30,0.1,approved,0,x\n", ALL, "data.csv, line 42: the header has 6 values, but this row has more"),
    "id as a group": ("", f"{DECISION} --group id", 'column "id": has 40 different values in 40 rows'),
    "fractional count": ("", f"{DECISION} --group sex --count pd", 'line 3, column "pd": "0.1" is not a whole number'),
    "third decision": (
        "9,f,30,0.1,withdrawn,0\n",
        ALL,
        'The values found are "approved", "declined", "withdrawn". Give --declined decision=VALUE too',
    ),
    "third outcome": ("9,f,30,0.1,approved,2\n", ALL, "Give --bad-payer default=VALUE too"),
    "value that never occurs": ("", "--approved decision=aproved --group sex", '"aproved", which never occurs'),
    "misspelt other side": ("", f"{DECISION} --declined decision=denied --group sex", '"denied", which never occurs'),
    "no decision": ("", "--group sex", "say where the decision is"),
    "no group": ("", DECISION, "name at least one protected attribute"),
    "score of no stated meaning": ("", f"{DECISION} --group sex --score pd", "--score-means"),
    "cut-off in percent": ("", "--score pd --score-means default --cutoff 25 --group sex", "between 0 and 1"),
    "falling bands": ("", f"{DECISION} --group age:62,25", "should rise"),
    "option given twice": ("", f"{DECISION} {DECISION} --group sex", "--approved is given 2 times"),
    "unknown in no group": ("", f"{DECISION} --group sex --unknown sx=x", 'Did you mean "sex"?'),
    "a value on both sides": ("", f"{DECISION} --declined decision=Approved --group sex", "named by both"),
}


@pytest.mark.parametrize(("more_rows", "options", "message"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_refused_and_the_last_bundle_is_kept(more_rows, options, message):
    Path("data.csv").write_text(HEADER + ROWS + more_rows)
    Path("evidence.json").write_text("the last one")
    result = run("evidence", "data.csv", *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "evidence.json"]
    assert Path("evidence.json").read_text() == "the last one"


@pytest.mark.parametrize(
    ("content", "message"), [(None, "No such file"), ("", "is empty"), (HEADER, "has no applications")]
)
def test_no_data_is_refused(content, message):
    if content is not None:
        Path("data.csv").write_text(content)
    result = run("evidence", "data.csv", *ALL.split())
    assert result.exit_code == 2
    assert result.stderr.startswith("error: data.csv")
    assert message in result.stderr


def test_the_data_is_never_overwritten():
    Path("data.csv").write_text(HEADER + ROWS)
    assert run("evidence", "data.csv", *ALL.split(), "-o", "./data.csv").exit_code == 2
    assert Path("data.csv").read_text() == HEADER + ROWS


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("book.xlsx#Q3", "book.xlsx"),
        ("sqlite:///bank.db#SELECT * FROM t WHERE a = '#'", "bank.db"),
        ("logs", "logs/monday.csv"),
        ("data.csv", ".fairpolicy/ledger.db"),
        ("data.csv", "fairpolicy.yaml"),
    ],
)
def test_nor_is_any_other_input(data, output):
    Path(output).parent.mkdir(exist_ok=True)
    Path(output).write_text("{}")
    assert "would be lost" in run("evidence", data, *ALL.split(), "-o", output).stderr


def test_no_row_is_dropped_in_silence():
    more = "9,f,30,0.1,withdrawn,0\n9,f,30,0.1,,0\n9,,30,,approved,\n9,f,8888,0.1,approved,NA\n"
    Path("data.csv").write_text(HEADER + ROWS + more)
    result = run("evidence", "data.csv", *ALL.split(), "--declined", "decision=declined", "--unknown", "age=8888")
    evidence = fairpolicy.Evidence.load("evidence.json")
    rows = evidence.rows
    assert (rows.read, rows.used, rows.without_outcome, rows.without_score) == (44, 42, 2, 1)
    assert [each.rows for each in rows.left_out] == [1, 1]
    assert [attribute.unknown.counts.rows for attribute in evidence.attributes] == [1, 1]
    assert 'Left out, 1 of 44 rows: the decision is "withdrawn"' in result.stdout


@pytest.mark.parametrize(
    ("right", "wrong", "suspect"),
    [
        ("default=0", "default=1", "Check --good-payer."),
        ("means default", "means repay", "Check --score-means and --good-payer."),
        ("=approved", "=declined", "Check --approved and --good-payer."),
    ],
)
def test_a_direction_stated_backwards_is_refused_unless_confirmed(right, wrong, suspect):
    write_portfolio(generate_portfolio(2000), Path("data.csv"))
    options = ALL.replace(right, wrong).split()
    result = run("evidence", "data.csv", *options)
    assert result.exit_code == 2
    assert suspect in result.stderr
    assert "--confirm-direction" in result.stderr
    assert run("evidence", "data.csv", *options, "--confirm-direction").exit_code == 0
    assert fairpolicy.Evidence.load("evidence.json").settings.columns.confirm_direction


def test_columns_can_be_set_once_and_options_win():
    Path("data.csv").write_text(HEADER + ROWS)
    run("evidence", "data.csv", *ALL.split(), "-o", "options.json")
    Path("fairpolicy.yaml").write_text(
        "columns:\n  approved: decision=approved\n  good_payer: default=0\n"
        "  score: pd\n  score_means: default\n  groups:\n  - sex\n  - age:25,62\n"
    )
    run("evidence", "data.csv")
    assert Path("evidence.json").read_text() == Path("options.json").read_text()
    run("evidence", "data.csv", "--group", "sex+age:40")
    groups = fairpolicy.Evidence.load("evidence.json").by_group.loc["sex+age", "rows"]
    assert groups.to_dict() == {"f + under 40": 10, "f + 40 and over": 10, "m + under 40": 10, "m + 40 and over": 10}


def test_a_mistake_in_the_configuration_names_its_line():
    Path("fairpolicy.yaml").write_text("columns:\n  aproved: decision=approved\n")
    result = run("evidence", "data.csv")
    assert result.stderr == 'error: fairpolicy.yaml, line 2: unknown key "aproved". Did you mean "approved"?\n'
