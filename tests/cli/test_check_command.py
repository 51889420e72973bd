import json
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from counts import bank_policy, decisions, evidence_of
from markdown_it import MarkdownIt
from running import run

from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.evidence.portfolio import generate_portfolio, write_portfolio

FAIRNESS = ["--policy", "credit-fairness", "--no-record"]
CALIBRATED = [(1, 1, 0.9, 9000), (1, 0, 0.9, 1000), (0, 1, 0.5, 2000), (0, 0, 0.5, 2000)]
HOSTILE = "<b>*x*</b> | [a](b) \x1b[31m`y` & www.z.example " + "long" * 30


@pytest.fixture(autouse=True)
def bundles():
    rows = {
        "pass": [(group, *row) for group in "ab" for row in CALIBRATED],
        "fail": decisions(a=(800, 1000), **{HOSTILE: (500, 1000)}),
        "inconclusive": decisions(a=(800, 1000), b=(800, 1000)),
    }
    for name, each in rows.items():
        Path(f"{name}.json").write_text(evidence_json(evidence_of(each)))


@pytest.mark.parametrize("format", ["table", "json", "junit", "markdown"])
@pytest.mark.parametrize(
    ("names", "code"),
    [
        ("pass", 0),
        ("fail", 1),
        ("inconclusive", 3),
        ("pass inconclusive", 3),
        ("inconclusive fail pass", 1),
        ("pass lost", 2),
    ],
)
def test_exit_codes(names, code, format):
    result = run("check", *(f"{name}.json" for name in names.split()), *FAIRNESS, "--format", format)
    assert (result.exit_code, bool(result.stdout), bool(result.stderr)) == (code, code != 2, code == 2)


def test_the_table_opens_with_the_verdict_and_fits_80_columns():
    lines = run("check", "fail.json", *FAIRNESS).stdout.splitlines()
    assert lines[0].startswith("FAIL  By group, applicants in ")
    assert max(map(len, lines)) <= 80
    text = " ".join(" ".join(lines).split())
    assert 'are approved 30.0 percentage points less often than those in "a". The model misses credit-fairness' in text
    assert "a ratio of 0.625, which is 0.175 under the limit of 0.80. That is also a gap of 0.300, which" in text
    assert text.count("To do: Investigate") == text.count("80.0%") == 1
    assert "\\x1b[31m" in text


def test_json_has_the_promised_fields():
    verdict = json.loads(run("check", "fail.json", *FAIRNESS, "--format", "json").stdout)
    expected = {"rule": "four-fifths", "attribute": "group", "outcome": "fail", "marginal": False}
    assert (
        verdict["results"][0].items() >= (expected | {"value": 0.625, "limit": 0.8, "groups": [HOSTILE, "a"]}).items()
    )
    several = json.loads(run("check", "pass.json", "fail.json", *FAIRNESS, "--format", "json").stdout)
    assert [each["outcome"] for each in several] == ["pass", "fail"]


def test_junit_never_shows_green_for_missing_evidence():
    printed = run("check", "fail.json", "inconclusive.json", "pass.json", *FAIRNESS, "--format", "junit").stdout
    suites = ElementTree.fromstring(printed)
    counts = [[int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")] for suite in suites]
    assert counts == [[8, 2, 6, 0], [8, 0, 6, 0], [8, 0, 0, 0]]


def test_the_body_of_a_junit_failure_holds_the_figures():
    printed = run("check", "fail.json", *FAIRNESS, "--format", "junit").stdout
    message, value, limit, interval, to_do = ElementTree.fromstring(printed).find(".//failure").text.splitlines()
    assert message.startswith("The approval rate is 50.0% for")
    assert (value, limit) == ("Value: 0.625", "Limit: >= 0.80")
    assert interval.startswith("95% interval: 0.5")
    assert to_do.startswith("To do: Investigate")


def test_markdown_keeps_names_as_text():
    printed = run("check", "fail.json", *FAIRNESS, "--format", "markdown").stdout
    page = MarkdownIt("commonmark").enable("table").render(printed)
    assert "&lt;b&gt;*x*&lt;/b&gt; | [a](b) \\x1b[31m`y` &amp; www.z.example" in page
    assert page.count("<tr>") == 3


@pytest.mark.parametrize("format", ["table", "json", "junit", "markdown"])
def test_every_format_names_a_looser_rule(format):
    bank_policy("rules: [{id: four-fifths, at_least: 0.5}]")
    printed = run("check", "pass.json", "--policy", "bank.yaml", "--no-record", "--format", format).stdout
    assert "at least 0.5, not at least 0.8" in " ".join(printed.split())


def test_the_configuration_can_name_the_policies():
    bank_policy("require_attributes: race")
    Path("fairpolicy.yaml").write_text("policies: bank.yaml")
    assert run("check", "pass.json", "--no-record").exit_code == 3


def test_a_check_that_records_nothing_loads_no_heavy_library():
    script = (
        "import sys; from fairpolicy.cli.app import app; app(sys.argv[1:], standalone_mode=False); "
        "print(sorted(sys.modules.keys() & {'numpy', 'pandas', 'duckdb', 'sqlalchemy', 'cryptography', 'jinja2'}))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, "check", "pass.json", *FAIRNESS], text=True)
    assert printed.startswith("PASS")
    assert printed.endswith("[]\n")
    assert not Path(".fairpolicy").exists()


def test_a_misspelt_command_gets_the_nearest():
    result = run("chek")
    assert result.exit_code == 2
    assert 'Did you mean "check"?' in result.stderr


@pytest.mark.parametrize("configured", [False, True])
def test_a_failed_check_gives_the_investigation_to_run_next(configured):
    write_portfolio(generate_portfolio(20_000, penalty={"Black": 1}), Path("my data/scored rows.csv"))
    if configured:
        Path("fairpolicy.yaml").write_text("columns: {score: pd, score_means: default, groups: [sex]}")
    columns = [
        "--score",
        "pd",
        "--score-means",
        "default",
        "--cutoff",
        "0.2",
        "--group",
        "race",
        "--group",
        "age:25,62",
    ]
    run(
        "evidence",
        "my data/scored rows.csv",
        *columns,
        "--outcomes-sampled",
        "--bad-payer",
        "default=1",
        "-o",
        "my data/e.json",
    )
    failed = run("check", "my data/e.json")
    [result] = (
        it
        for it in json.loads(run("check", "my data/e.json", "--format", "json").stdout)["results"]
        if it["rule"] == "demographic-parity" and it["attribute"] == "race"
    )
    command = shlex.split(failed.stdout.partition("To find out why\n  fairpolicy ")[2].replace("\\\n", ""))
    assert ("--score" in command) != configured
    found = json.loads(run(*command, "--format", "json").stdout)
    gaps = [
        each["gap"]
        for each in found["comparisons"]
        if (each["attribute"], each["measure"]) == ("race", "approval_rate")
    ]
    assert max(gaps) - min(0, *gaps) == pytest.approx(result["value"])
