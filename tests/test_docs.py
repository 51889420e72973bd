"""Follows each page's examples in order, in a copy of the folder that the demo leaves."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from running import ROOT, run, shared

from fairpolicy import Project
from fairpolicy.web.server import demo_console

README, MODELLERS_GUIDE = ROOT / "README.md", ROOT / "docs/modeller.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def script_of(page):
    steps = []
    for language, text in BLOCK.findall(page.read_text()):
        if language == "sh":
            steps.append(text)
        elif language == "python":
            steps.append(f"python - <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n")
        elif named := re.match(r"# file: (\S+)", text):
            steps.append(f"mkdir -p {Path(named[1]).parent}\ncat >{named[1]} <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n")
    return "".join(steps)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eux", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


def records(*filters):
    return json.loads(run("ledger", "log", *filters, "--format", "json").stdout)


# The README and the modellers' guide have tests of their own, below.
@pytest.mark.parametrize(
    "page",
    [each for each in PAGES if script_of(each) and each not in (README, MODELLERS_GUIDE)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, in_demo):
    shell(script_of(page))


def test_the_readme_leads_from_a_gap_to_a_verified_export(in_demo):
    told = " ".join(shell(script_of(README)).split())
    steps = ["area_wealth tells the groups apart", "without area_wealth", "card-scorer 4 is in production", "VERIFIED"]
    assert sorted(steps, key=told.index) == steps


def test_the_modellers_guide_leads_from_raw_data_to_a_promotion_with_no_override(in_demo):
    shell(script_of(MODELLERS_GUIDE))
    (promotion,) = records("--model", "loan-scorer", "--kind", "promotion")
    assert (promotion["outcome"], "override" in promotion["body"]) == ("pass", False)


def test_the_same_path_runs_from_one_python_script_with_no_subprocess(in_demo):
    script = BLOCK.search((ROOT / "docs/python.md").read_text())[2]
    # Python's own `platform` module may ask uname, which is no part of the path.
    spawns = "event == 'subprocess.Popen' and it[0] != 'uname'"
    guard = f"import os, sys; sys.addaudithook(lambda event, it: {spawns} and os._exit(9))"
    subprocess.run([sys.executable, "-c", f"{guard}\n{script}"], check=True)
    (promotion,) = records("--model", "loan-scorer", "--kind", "promotion")
    assert (promotion["outcome"], promotion["actor"]) == ("pass", "Credit Modelling")


def test_the_readme_shows_the_verdict_as_it_prints():
    options = "--approved decision=approved --good-payer default=0 --score pd --score-means default"
    run("evidence", shared("data/taiwan_scored.csv"), *options.split(), "--group", "sex", "--group", "age:25,62")
    printed = run("check", "evidence.json").stdout.splitlines()
    shown = README.read_text().partition("$ fairpolicy check evidence.json\n")[2].partition("```")[0].splitlines()
    assert len(shown) > 10
    assert [line for line in shown if line not in printed and line != "..."] == []


def test_the_gate_stops_a_failing_model_and_lets_a_passing_one_through(in_demo):
    workflow = yaml.safe_load((ROOT / "examples/ci-gate/github-actions.yml").read_text())
    assert any("gate.sh" in step.get("run", "") for step in workflow["jobs"]["fairness"]["steps"])
    gate = ROOT / "examples/ci-gate/gate.sh"
    for version, scored, code in (("1", "scored.csv", 1), ("2", "scored-2.csv", 0)):
        cutoff = yaml.safe_load(Path(f"v{version}.yaml").read_text())["thresholds"]["cutoff"]
        options = f"--cutoff {cutoff} --split split --model card-scorer --model-version {version} --code-hash 4f2a9c1"
        shell(f"code=0; {gate} {scored} {options} || code=$?; test $code = {code}")
        assert ("<failure" in Path("fairness/junit.xml").read_text()) == bool(code)
        assert Path("fairness/report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    listed = README.read_text().partition("## The manual")[2]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in listed] == []


def test_the_demo_tells_the_whole_story(demo, in_demo):
    assert [(each["version"], each["outcome"]) for each in records("--kind", "verdict")][:2] == [
        ("1", "fail"),
        ("2", "pass"),
    ]
    assert {"split", "promotion", "incident", "rollback", "dashboard"} <= {each["kind"] for each in records()}
    told = " ".join(demo[1].split())
    steps = ["FAIL", "area_wealth tells the groups apart", "(without area_wealth)", "PASS card-scorer 2", "PENDING"]
    steps += [
        "Rolled back to version 2",
        "WAITING",
        "it takes a second person",
        "card-scorer 4 is in production",
        "VERIFIED",
    ]
    assert sorted(steps, key=told.index) == steps
    before, after = (
        json.loads(Path(f"v{each}.json").read_text())["overall"]["metrics"]["approval_rate"] for each in "12"
    )
    assert after["value"] == pytest.approx(before["value"], abs=0.01)
    for page in ("release-2", "model-card"):
        assert "The search for a fairer model" in Path(f"reports/{page}.html").read_text()
    quarter = ("2026-07-01", "2026-07-08", "2026-09-01", "2026-09-30")
    assert [[it.version for it in Project().live_at("card-scorer", day).live] for day in quarter] == [
        ["1"],
        ["2"],
        ["3"],
        ["2"],
    ]
    assert {"release-2.html", "model-card.html", "datasheet.html", "index.html"} <= {
        path.name for path in Path("reports").rglob("*.html")
    }
    assert run("ledger", "replay").exit_code == 0


def test_the_demo_leaves_a_bank_in_several_states_and_ends_with_its_console(demo, in_demo):
    team = Project(ledger="team.db", person_key="keys/reader.pem")
    needs = {each.model: each.attention for each in team.status().models}
    assert "review" in needs.pop("card-scorer")
    assert needs == {
        "overdraft": ["breach"],
        "store-card": ["not monitored"],
        "personal-loan": ["request"],
        "car-loan": ["waiver ending"],
    }
    assert [each.action for each in team.requests()] == ["promotion", "adoption"]
    assert demo[1].splitlines()[-1] == f"fairpolicy serve --demo {demo[0]}"
    assert len(demo_console("http://localhost", demo[0]).links) == 5
    assert {each.model for each in Project().versions()} == {"card-scorer"}


def test_the_demo_never_writes_among_other_files():
    Path("notes.txt").write_text("mine")
    result = run("demo", ".")
    assert (result.exit_code, [path.name for path in Path().iterdir()]) == (2, ["notes.txt"])
