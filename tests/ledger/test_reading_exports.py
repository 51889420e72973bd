"""An export read alone: by the commands, from Python, and as pages in a browser."""

import json
import re
import shutil
import zipfile
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import pytest
from ledgers import add_notes, log, rezip, succeed, unzip, words, write_ledger
from pages import HOSTILE, LONG, TWO, Read, bundle, decision_log, page, watch
from releases import MODEL, UNFAIR_CUTOFF, applications, check, evidence, register, registration, release, write_yaml
from running import ROOT, need, run
from teams import act_as, forge, person, start_team

from fairpolicy import InputError, Project
from fairpolicy.project.base import USUAL_CLOCK
from fairpolicy.reports.export.context import page_name


@pytest.fixture
def on():
    """Sets the day of 2026 for all that follows."""
    usual = USUAL_CLOCK.get()
    yield lambda month, day: USUAL_CLOCK.set(lambda: datetime(2026, month, day, 12, tzinfo=UTC))
    USUAL_CLOCK.set(usual)


@pytest.fixture
def history(on, monkeypatch):
    """Version 1 from 1 March, 2 from 1 May by override, and 1 again from 1 July."""
    on(2, 1)
    start_team("modeller")
    act_as(monkeypatch, "modeller")
    for month, version, cutoff in ((3, "1", 0.4), (5, "2", UNFAIR_CUTOFF)):
        on(month, 1)
        register(version, cutoff, features=["debt_ratio", f"input_of_{version}"])
        check(version, cutoff=cutoff)
        override = {"override": "modeller", "reason": "The launch is due."} if version == "2" else {}
        person("approver").approve(person("modeller").promote(MODEL, version, **override).request)
        assert person("modeller").promote(MODEL, version, **override)
    on(7, 1)
    assert person("modeller").rollback(MODEL, reason="Complaints rose.")
    on(8, 1)


def unpacked(*options):
    succeed("ledger", "export", "-o", "audit.zip", *options)
    shutil.rmtree("unpacked", ignore_errors=True)
    with zipfile.ZipFile("audit.zip") as archive:
        archive.extractall("unpacked")
    assert "Unreadable" not in Read("unpacked/index.html").text


def page_of(*names):
    return Read(f"unpacked/pages/{page_name(*names)}")


def as_json(*arguments):
    return json.loads(succeed(*arguments, "--format", "json").stdout)


def test_the_commands_read_an_export_as_they_read_the_ledger(history, on, monkeypatch):
    commands = [("model", "list"), ("model", "show", MODEL), ("model", "show", MODEL, "2"), ("ledger", "log")]
    commands += [("model", "show", MODEL, "--at", "2026-06-01"), ("ledger", "show", "--kind", "promotion")]
    expected = [as_json(*each) for each in commands]
    file = ("ledger", "show", "--kind", "verdict", "--file", "evidence.json")
    content, status = succeed(*file).stdout, Project().status()
    unpacked()
    shutil.rmtree(".fairpolicy")
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "not:/a ledger")
    Path("fairpolicy.yaml").write_text("not: [a configuration")
    USUAL_CLOCK.set(lambda: datetime(2036, 1, 1, tzinfo=UTC))
    assert [as_json(*each, "--export", "audit.zip") for each in commands] == expected
    assert succeed(*file, "--export", "audit.zip").stdout == content
    opened = Project().open_export("audit.zip")
    assert (opened.status(), opened.replay().outcome, opened.verification.outcome) == (status, "pass", "inconclusive")
    with pytest.raises(InputError, match="can only be read"):
        opened.rollback(MODEL)
    with pytest.raises(InputError, match="made before that time"):
        opened.live_at(MODEL, "2026-08-02")


@pytest.mark.parametrize("name", ["index.html", "records.jsonl", "policies.json"])
def test_a_changed_export_is_not_read(name):
    release("1")
    unpacked()
    files = unzip()
    rezip(files | {name: files[name].replace(b"scorecard", b"scorecart")})
    for command in (("model", "list"), ("ledger", "log")):
        result = run(*command, "--export", "changed.zip")
        assert (result.exit_code, "does not verify" in words(result), result.stdout) == (2, True, "")
    assert succeed("model", "list", "--export", rezip({"pages/": b""} | files))


@pytest.mark.parametrize("case", ["good", "overdue", "waived", "waiver lapsed", "configured", "adopted"])
def test_status_model_show_the_report_and_the_export_agree_on_standing(case, on):
    on(1, 5)
    cutoff = UNFAIR_CUTOFF if "waive" in case else 0.4
    register("1", cutoff)
    check("1", cutoff=cutoff)
    for each in Project().check("evidence.json").results:
        if each.outcome == "fail":
            terms = {"rule": each.rule, "attribute": each.attribute, "worst": 0.01 if each.bound == "at_least" else 0.9}
            Project().grant_waiver(
                MODEL, "1", **terms, reason="Until the refit.", approver="Chief Risk Officer", days=30
            )
    assert Project().promote(MODEL, "1")
    if case in ("configured", "adopted"):
        rules = [{"id": "tight", "metric": "demographic_parity_difference", "at_most": 0.001}]
        write_yaml("tight.yaml", {"policy": "tight", "extends": "credit-fairness", "rules": rules})
        write_yaml("fairpolicy.yaml", {"policies": ["tight.yaml", "credit-governance"]})
    if case == "adopted":
        Project().adopt_policies()
        Path("fairpolicy.yaml").unlink()
    on(3 if case == "waiver lapsed" else 1, 20)
    if case == "overdue":
        USUAL_CLOCK.set(lambda: datetime(2027, 2, 1, tzinfo=UTC))

    word = {"good": "Good", "waived": "Good, with waivers"}.get(case, "Not good")
    shown, [status] = as_json("model", "show", MODEL), Project().status().models
    assert shown["good_standing"] == status.good_standing == (word != "Not good")
    assert f"Standing today {word} Policies" in page("release", "--no-record").text
    unpacked()
    Path("fairpolicy.yaml").unlink(missing_ok=True)
    assert as_json("model", "show", MODEL, "--export", "audit.zip") == shown
    assert f"Standing at the export {word} Policies" in page_of(MODEL, "1").text
    assert Read("unpacked/index.html").tables["Models"][MODEL][3] == word


def test_an_export_of_one_model_shows_no_other():
    release("1")
    register("7", name="mortgage", features=["secret_input"])
    Project().check(evidence("7").but(model=evidence("7").model.but(name="mortgage")))
    unpacked()
    assert "secret_input" in page_of("mortgage", "7").text
    unpacked("--model", MODEL)
    pages = [Read(each).text for each in Path("unpacked").glob("**/*.html")]
    assert len(pages) == 3
    assert all("partial" in each and "mortgage" not in each for each in pages)
    assert [*json.loads(unzip()["policies.json"])] == [MODEL]
    assert "holds only" in words(run("model", "show", "mortgage", "--at", "2020-01-01", "--export", "audit.zip"))


def test_an_export_of_a_period_answers_for_that_period_only(history):
    unpacked("--since", "2026-05-15", "--until", "2026-06-15")
    [row] = page_of(MODEL).tables["In production"].values()
    assert (row[0], row[1], row[4].split()[0]) == ("Still live at 2026-06-16 00:00", "2", "approver")
    assert "Standing at the export Not judged" in page_of(MODEL, "2").text
    show = ("model", "show", MODEL, "--export", "audit.zip")
    assert [each["version"] for each in as_json(*show, "--at", "2026-06-15")["live"]] == ["2"]
    for options in ((), ("--at", "2026-07-02"), ("--at", "2026-05-14")):
        assert run(*show, *options).exit_code == 2


def test_the_pages_hide_a_small_group_that_the_records_name():
    attributes = {"protected_attributes": ["sex", "race"], "confirm_value": ["race=Few"]}
    register("1", **attributes)
    columns = {"approved": "decision=approved", "good_payer": "default=0", "confirm_value": "race=Few"}
    bundle(TWO | {"Few": 0.0003}, columns=columns, model=MODEL, model_version="1")
    run("check", "evidence.json")
    assert "Few" in " ".join(Project().promote(MODEL, "1", override="Head of Risk", reason="It is due.").objections)
    watch(decision_log("2026-03-01", 6, drift=range(1, 6)), "watched")
    aside = {"set_aside": [{"attribute": "race", "group": "Few", "reason": "Too small."}]}
    Project().adopt_policies(write_yaml("p.yaml", {"policy": "p", "extends": "credit-fairness", "evidence": aside}))
    unpacked()
    assert "a group of race is set aside" in Read("unpacked/index.html").text
    assert "OVERRIDE by Head of Risk" in page_of(MODEL, "1").text
    assert not any(re.search(r"\bFew\b", Read(each).text) for each in Path("unpacked").glob("**/*.html"))
    assert "Breach" in page_of("watched").text
    assert not re.search(r"Black|0\.\d\d\d", page_of("watched").text.partition("Made by")[0])


def test_a_version_s_page_has_its_search_its_reproduction_and_its_late_record():
    Project().register(registration(split=None))
    check("1")
    columns = {"good_payer": "default=0", "score": "pd", "score_means": "default", "cutoff": 0.4, "groups": ["race"]}
    Project().alternatives(
        applications()[:6000].drop(columns="id"),
        **columns,
        features=["debt_ratio", "history"],
        learner="logistic",
        folds=2,
        model=MODEL,
        model_version="1",
    )
    register("2")  # which records the split that the evidence names
    Project(actor="Validator").reproduce("evidence.json", applications()[:30_000])
    Project().record_live(MODEL, "1", since="2020-01-01")
    unpacked()
    shown = page_of(MODEL, "1")
    assert "Every model that was tried" in shown.tables
    assert [*shown.tables["Measured again"].values()] == [["Validator independent", "Differs", "Has another hash"]]
    assert shown.tables["In production"]["2020-01-01 00:00"][2].startswith("Recorded late")


def test_a_malformed_record_does_not_stop_an_export():
    release("1")
    forge("verdict", {})
    Project().export("audit.zip")
    assert "Unreadable" in unzip()["index.html"].decode()


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_stored_exports_are_read_and_stored_ledgers_get_pages(name, monkeypatch):
    fixture = ROOT / "tests/fixtures" / name
    monkeypatch.setenv("FAIRPOLICY_LEDGER", str(shutil.copy(fixture / "ledger.db", "ledger.db")))
    assert log("--export", fixture / "whole.zip")[:19] == log()[:19]
    assert as_json("model", "show", MODEL, "--export", fixture / "whole.zip")["version"] == "1"
    Project().replace_lost_key(reason="It was not kept")
    unpacked()
    assert "Rollback" in page_of(MODEL).text


def test_the_table_of_the_log_is_a_page_and_json_is_everything():
    add_notes(60)
    page_one = succeed("ledger", "log")
    assert [line.split()[0] for line in page_one.stdout.splitlines()[2:]] == [*map(str, range(11, 61))]
    assert "--all" in page_one.stderr
    for options, count in ((["--all"], 61), (["--last", "55"], 55), (["--kind", "ledger-created"], 1)):
        result = succeed("ledger", "log", *options)
        assert (len(result.stdout.splitlines()) - 2, result.stderr) == (count, "")
    assert len(log()) == len(Project().records()) == 61


def test_an_examiner_finds_in_two_clicks_what_decided_on_a_day_and_who_approved_it(history):
    need(shutil.which("chromium"), "chromium")
    need(find_spec("playwright") and find_spec("axe_playwright_python"), "playwright and axe-playwright-python")
    from axe_playwright_python.sync_playwright import Axe
    from playwright.sync_api import sync_playwright

    for name in [*HOSTILE, LONG, "Ununterbrochen" * 12, "../up", *(f"model {number}" for number in range(42))]:
        person("modeller").register(registration(name=name, version=name))
    with write_ledger() as ledger:
        assert len({each.model for each in ledger.records(kind="registration")}) == 50
    unpacked()
    for file in Path("unpacked").glob("**/*.html"):
        assert not Read(file).tags & {"script", "img"}
        for link in re.findall(r'<a href="([^"#]+)"', file.read_text()):
            assert (file.parent / link).is_file()

    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page(offline=True)

        def is_readable():
            tab.set_viewport_size({"width": 390, "height": 800})
            fits = tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
            tab.set_viewport_size({"width": 1200, "height": 800})
            return fits and not Axe().run(tab).violations_count

        tab.goto(Path("unpacked/index.html").resolve().as_uri())
        assert is_readable()
        tab.get_by_role("link", name=MODEL, exact=True).click()
        assert is_readable()
        rows = tab.get_by_role("table", name="In production").locator("tbody tr").all()
        [row] = [it for it in rows if (cells := it.locator("th, td").all_inner_texts())[0] <= "2026-06-10" < cells[1]]
        row.get_by_role("link").click()
        assert is_readable()
        text = " ".join(tab.locator("body").inner_text().split())
    assert f"{MODEL}, version 2" in text
    assert "Features debt_ratio, input_of_2 Cut-off 0.12" in text
    assert re.search(r"2026-05-01 12:00 2026-07-01 12:00 2 OVERRIDE record \d+ modeller approver signed in", text)
    assert "The launch is due." in text
    assert "Complaints rose." in text
