import inspect
import json
import pickle
import shlex
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pytest
from jsonschema import Draft202012Validator
from releases import MODEL, UNFAIR_CUTOFF, check, evidence, register, registration, release
from running import ROOT, run

import fairpolicy
from fairpolicy import InputError, Project
from fairpolicy.cli.app import app
from fairpolicy.evidence.portfolio import generate_portfolio, with_times
from fairpolicy.project.arguments import ColumnSettings, InvestigateSettings, MeasureSettings, RemediateSettings
from fairpolicy.schemas.columns import Columns


def test_projects_with_their_own_actors_and_clocks_share_a_ledger_from_several_threads(tmp_path):
    bundle, ledger = evidence(), {"ledger": tmp_path / "team.db", "key": tmp_path / "team.pem"}

    def work(day):
        project = Project(actor=f"actor {day}", clock=lambda: datetime(2026, 1, day, tzinfo=UTC), **ledger)
        return [project.check(bundle, "credit-fairness").record for _ in range(3)]

    with ThreadPoolExecutor(4) as threads:
        recorded = dict(zip(range(1, 5), threads.map(work, range(1, 5)), strict=True))
    for day, indices in recorded.items():
        assert {(it.actor, it.event_at.day) for it in map(Project(**ledger).record, indices)} == {(f"actor {day}", day)}
    Path("key.txt").write_text(Project(**ledger).public_key().key)
    assert Project(**ledger).verify(keys="key.txt").outcome == "pass"
    assert not Path(".fairpolicy").exists()


def test_every_path_starts_from_the_projects_folder(monkeypatch):
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "elsewhere.db")
    Path("bank").mkdir()
    project = Project("bank", environment={"FAIRPOLICY_KEY": "key.pem"})
    project.init()
    pd.DataFrame(generate_portfolio(3000)).to_csv("bank/scored.csv")
    Path("bank/fairpolicy.yaml").write_text(
        "columns: {approved: decision=approved, groups: sex}\npolicies: policies/bank-fairness.yaml"
    )
    project.measure("scored.csv", output="evidence.json")
    assert [each.name for each in project.check("evidence.json").policies] == ["bank-fairness"]
    assert project.test_policy().outcome == "pass"
    assert project.report("evidence.json").path == Path("bank/release-report.html").absolute()
    assert [each.name for each in Path().iterdir()] == ["bank"]


def test_an_error_names_a_setting_as_each_front_end_spells_it():
    Path("a.csv").write_text("id,sex\n1,f\n")
    with pytest.raises(InputError, match='give good_payer="COL=VALUE"') as raised:
        Project().split("a.csv", id="id", output="out", groups="sex")
    assert [(each.code, each.settings) for each in raised.value.problems] == [("bad-setting", ["good_payer"])]
    assert "give --good-payer COL=VALUE" in run("split", "a.csv", "--id", "id", "-o", "out", "--group", "sex").stderr


def test_users_text_in_a_message_is_never_taken_for_a_template():
    frame = pd.DataFrame({"{d}": ["{@x}", "{0}", "{", "{"], "g": "a"})
    with pytest.raises(InputError) as raised:
        fairpolicy.measure(frame, approved="{d}={", groups="g")
    assert '"{", "{0}", "{@x}". Give declined="{d}=VALUE"' in str(raised.value)


def test_notes_and_reasons_carry_a_code_and_fields():
    frame = pd.DataFrame({"d": [1, 0] * 30, "g": ["a"] * 30 + ["b"] * 27 + [None] * 3})
    verdict = fairpolicy.check(fairpolicy.measure(frame, approved="d=1", groups="g"), "credit-fairness", record=False)
    assert [(each.code, each.fields["rows"]) for each in verdict.caveats] == [("not-known", 3)]
    [note] = verdict.results[0].obstacles[0].statements
    assert (note.code, note.fields["sizes"]) == ("small-groups", {"a": 30, "b": 27})
    assert "--good-payer COL=VALUE" in verdict.results[2].message
    assert 'good_payer="COL=VALUE"' in repr(verdict)


@pytest.mark.parametrize(
    ("person", "reason"), [("TBD", "A pilot."), ("Head of Risk", "TODO"), ("n/a", "-"), ("pending", "A pilot.")]
)
def test_no_command_takes_a_placeholder_for_a_person_or_a_reason(person, reason):
    release("1")
    release("2")
    review = Project().rollback(MODEL).record.index
    register("3", UNFAIR_CUTOFF)
    check("3", cutoff=UNFAIR_CUTOFF)
    waiver = ["--rule", "four-fifths", "--attribute", "race", "--worst", 0.5, "--days", 9, "--approver", person]
    for command in (
        ["model", "promote", MODEL, "3", "--override", person],
        ["review", "close", review, "--decision", "cleared", "--by", person],
        ["waiver", "grant", MODEL, "3", *waiver],
    ):
        result = run(*command, "--reason", reason)
        assert (result.exit_code, "needs a real" in result.stderr) == (2, True)


def test_until_includes_its_day_in_the_ledger_and_in_the_monitor_but_never_the_future():
    log = pd.DataFrame(with_times(generate_portfolio(9000), date(2026, 3, 1), 72))
    watch = {"approved": "decision=approved", "groups": "sex", "model": "m", "time": "time"}
    project = Project(clock=lambda: datetime(2026, 3, 3, 10, 30, tzinfo=UTC))
    assert project.monitor(log, until="2026-03-02", **watch).models[0].tick == datetime(2026, 3, 3, tzinfo=UTC)
    assert [each.event_at.day for each in project.records(kind="tally", until="2026-03-02")] == [1, 2]
    assert project.monitor(log, until=date(2026, 3, 3), **watch).models[0].tick == datetime(2026, 3, 3, 10, tzinfo=UTC)


def test_a_split_warns_by_the_banks_policy():
    frame = pd.DataFrame(generate_portfolio(30_000))
    columns = {"id": "id", "good_payer": "default=0", "groups": "sex"}
    assert Project().split(frame, output="a", **columns).short_groups == []
    Path("bank.yaml").write_text("policy: bank\nextends: credit-fairness\nrules: [{id: support, at_least: 1000}]")
    short = Project(config={"policies": "bank.yaml"}).split(frame, output="b", **columns).short_groups
    assert [each.needed for each in short if each.counted == "bad payers"] == [1000] * 2


JSON_COMMANDS = {
    "check v1.json": "verdict",
    "check v1.json v2.json": "verdicts",
    "compare v1.json v2.json": "comparison",
    "investigate scored.csv --cutoff 0.25 --control debt_ratio --feature debt_ratio,history": "investigation",
    "compare v1.json v2.json v1.json": "comparisons",
    "alternatives split/training.csv --feature history --learner logistic --approval-rate 0.5": "alternatives",
    "remediate scored.csv --cutoff 0.12": "remedies",
    "remediate scored.csv --reweigh": "reweighing",
    "policy impact strict.yaml": "policy-impact",
    "status": "status",
    "reproduce v2.json scored-2.csv": "reproduction",
    "waiver list": "waivers",
    "model list": "versions",
    "model show card-scorer": "standing",
    "model show card-scorer --at 2999-01-01": "live-versions",
    "monitor run decisions --config monitor.yaml": "monitor-status",
    "monitor status": "monitor-status",
    "review list": "reviews",
    "ledger log": "records",
    "ledger show": "record",
    "ledger replay": "replay",
    "ledger verify": "verification",
    "people list": "people",
    "policy draft list": "policy-drafts",
    "policy list": "adoptions",
    "approval list --all": "requests",
}


def commands_with_json():
    from typer.main import get_command

    root = get_command(app)
    for name in root.list_commands(None):
        command = root.get_command(None, name)
        for sub, each in getattr(command, "commands", {"": command}).items():
            if name != "report" and any("--format" in parameter.opts for parameter in each.params):
                yield f"{name} {sub}".strip()


def test_each_format_json_fits_its_published_schema(in_demo, monkeypatch):
    assert [name for name in commands_with_json() if not any(each.startswith(name) for each in JSON_COMMANDS)] == []
    Path("strict.yaml").write_text(
        "policy: strict\nextends: credit-fairness\nrules: [{id: four-fifths, at_least: 0.99}]"
    )
    terms = {"rule": "four-fifths", "attribute": "race", "worst": 0.7, "days": 9}
    Project().grant_waiver("card-scorer", "1", approver="Head of Risk", reason="A pilot.", **terms)
    for command, name in JSON_COMMANDS.items():
        if command == "people list":
            monkeypatch.setenv("FAIRPOLICY_LEDGER", "team.db")
        printed = json.loads(run(*shlex.split(command), "--format", "json").stdout)
        assert printed, command
        Draft202012Validator(json.loads((ROOT / f"schemas/{name}.schema.json").read_text())).validate(printed)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project: project.promote(MODEL, 1), "version= should be text"),
        (lambda project: project.records(version=1), "version= should be text"),
        (lambda project: project.measure("rows.csv", model_version=2), "model_version= should be text"),
        (lambda project: project.promote(MODEL, "1", override=True, reason="x"), "override= should be text"),
        (lambda project: project.close_review([3], by="x", decision="cleared", reason="x"), "a whole number, not list"),
        (lambda project: project.check(["a.json"]), "evidence= should be evidence"),
        (lambda project: project.check_all("a.json"), "should be a list of evidence"),
        (lambda project: project.check(evidence(), project.policies()), "policy= should be the name or file"),
        (lambda project: project.check(evidence(), []), "no policy to judge by"),
        (lambda project: project.policy_impact(None), "no policy to judge by"),
        (lambda project: project.recorded_values("actor"), "of= is model"),
        (lambda project: project.register({"features": {"a"}}), "holds a set"),
    ],
)
def test_a_slip_in_an_argument_is_named(call, message):
    with pytest.raises(InputError, match=message) as raised:
        call(Project())
    assert pickle.loads(pickle.dumps(raised.value)).code == "bad-setting"


def test_arrays_in_a_registration_are_stored_as_lists():
    project, frame = Project(), pd.DataFrame(columns=["debt_ratio", "history"])
    register("0")
    for version, features in {"1": frame.columns, "2": frame.columns.to_numpy()}.items():
        project.register(registration(version, features=features))
        assert project.standing(MODEL, version).dossier.registration.features == ["debt_ratio", "history"]


def test_a_standing_is_true_only_if_it_is_good():
    release("1")
    register("2")
    assert [bool(Project().standing(MODEL, each)) for each in "12"] == [True, False]


def test_an_export_replaces_no_other_kind_of_file():
    release("1")
    with pytest.raises(InputError, match="is no ZIP file"):
        Project().export("evidence.json")


def test_editors_are_told_of_every_setting():
    assert ColumnSettings.__annotations__.keys() == Columns.model_fields.keys()
    pairs = (MeasureSettings, Project.measure), (RemediateSettings, Project.remediate)
    for settings, method in (*pairs, (InvestigateSettings, Project.investigate)):
        own = inspect.signature(method).parameters.keys() - {"self", "data", "progress", "columns"}
        assert settings.__annotations__.keys() == Columns.model_fields.keys() | own
