"""Registering a version, and attaching to it."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
from ledgers import log, read_ledger, succeed, unzip, words
from releases import MODEL, check, register, registration, write_yaml
from running import ROOT, run

from fairpolicy.registry.dossier import read_dossier

REWEIGHING = {"method": "reweighing", "settings": {"weights": [{"group": "Black", "weight": "1.2"}]}}


def attach(name, kind="other", version="1"):
    return run("model", "attach", MODEL, version, name, "--kind", kind)


def dossier(version="1"):
    with read_ledger() as ledger:
        return read_dossier(ledger, MODEL, version)


def test_a_registration_cannot_change(database):
    register(documented=False)
    register(documented=False)
    result = run("model", "register", write_yaml("again.yaml", registration(cutoff=0.3, owner="Another")))
    assert (result.exit_code, '"owner", "thresholds" cannot change' in words(result)) == (2, True)
    assert len(log()) == 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"features": []}, '"features"'),
        ({"features": "income, age"}, "Put them in brackets"),
        ({"thresholds": {"cut-off": 0.4}}, 'Did you mean "cutoff"?'),
        ({"thresholds": {}}, 'needs "cutoff"'),
        ({"thresholds": {"cutoff": 40, "score_means": "default"}}, "between 0 and 1"),
        ({"protected_attributes": ["age:25", 62]}, '"62" is not a column'),
        ({"protected_attributes": "sex, race"}, '"sex, race" is not a column'),
        ({"protected_attributes": ["age:62,25"]}, "should rise"),
        ({"unknown": ["rase=Other"]}, 'Did you mean "race"?'),
        ({"unknown": ["race=Other", "Blank"]}, "COLUMN=VALUE"),
        ({"mitigation": "reweighing"}, 'needs its "settings"'),
        ({"mitigation": None}, '"mitigation" is empty'),
        (
            {"hashes": {"artefact": "model.pkl", "code": "c", "training_data": "b" * 64}},
            "should be a file that is there, or the 64 characters",
        ),
    ],
)
def test_a_bad_registration_names_its_line_and_makes_no_ledger(changes, cause):
    result = run("model", "register", write_yaml("model.yaml", registration(**changes)))
    assert result.exit_code == 2
    assert "model.yaml, line " in result.stderr
    assert cause in result.stderr
    assert not Path(".fairpolicy").exists()


def test_the_published_schema_takes_what_the_model_takes():
    schema = json.loads((ROOT / "schemas/registration.schema.json").read_text())
    for mitigation in ("none", REWEIGHING):
        jsonschema.validate(registration(1.1, mitigation=mitigation), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(registration(ownr="x"), schema)


def test_a_mitigation_is_documented_and_revised_later(database):
    register(mitigation=REWEIGHING)
    register("2", mitigation=REWEIGHING)
    attach(write_yaml("why.yaml", {"reason": "A gap by race."}), "mitigation")
    assert "cost_in_utility" in words(check())
    attach(write_yaml("content.json", {"mitigation": REWEIGHING | {"cost_in_utility": "0.01"}}), "mitigation")
    assert check().exit_code == 0
    attach(write_yaml("why.yaml", {"reason": "A gap by race and age."}), "mitigation")
    mitigation = dossier().mitigation
    assert (mitigation.reason, mitigation.cost_in_utility) == ("A gap by race and age.", "0.01")
    assert [each.name for each in dossier().attachments[2:]] == ["why.yaml", "content.json", "why.yaml"]
    assert dossier("2").mitigation.reason is None
    for other in ({"method": "none"}, {"settings": {"weights": []}}):
        assert "cannot change" in attach(write_yaml("why.yaml", other | {"reason": "x"}), "mitigation").stderr


def test_documents_are_kept_as_they_were_and_the_latest_is_parsed(database):
    register(documented=False)
    content = bytes(range(256))
    Path("Study.IPYNB").write_bytes(content)
    attach("Study.IPYNB")
    for use in ("Cards", "Cards and loans"):
        attach(write_yaml("card.yaml", {"intended_use": use}), "model-card")
    assert dossier().documents == {"model-card": {"intended_use": "Cards and loans"}}
    assert succeed("ledger", "show", 3, "--file", "Study.IPYNB").stdout_bytes == content
    succeed("ledger", "export", "-o", "audit.zip", "--model", MODEL)
    assert unzip()[f"files/{dossier().attachments[0].sha256}.ipynb"] == content


def test_what_cannot_be_attached(database):
    register(documented=False)
    Path("empty.txt").touch()
    Path("prose.md").write_text("Just prose")
    for arguments, cause in [
        (["prose.md", "other", "9"], "is not registered"),
        (["prose.md", "model_card"], 'Did you mean "model-card"?'),
        (["prose.md", "datasheet"], "a key for each section"),
        (["absent.txt"], "cannot be read"),
        (["empty.txt"], "is empty"),
        ([os.environ["FAIRPOLICY_KEY"]], "private key"),
        ([write_yaml("a.yaml", {"reasons": "x"}), "mitigation"], 'Did you mean "reason"?'),
        ([write_yaml("b.yaml", {"method": "none"}), "mitigation"], 'should give "reason"'),
    ]:
        result = attach(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), arguments
    assert len(log()) == 3
