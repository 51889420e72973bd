import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from counts import evidence_of, outcomes, verdict_on
from jsonschema import Draft202012Validator
from running import ROOT, run

from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.policy import PolicyFile

EXTENDS = "policy: bank\nextends: credit-fairness\n"


def accepts(name, data):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema).is_valid(data)


def test_the_published_schemas_are_current():
    subprocess.run([sys.executable, "-m", "fairpolicy.json_schemas", "."], check=True)
    generated, published = (
        {path.name: json.loads(path.read_text()) for path in folder.glob("*.schema.json")}
        for folder in (Path(), ROOT / "schemas")
    )
    assert generated == published, "run: python -m fairpolicy.json_schemas schemas"


def test_what_we_write_fits_its_schema():
    evidence = evidence_of(outcomes(a=(80, 100, 30, 100), b=(70, 100, 30, 100)))
    assert accepts("evidence", json.loads(evidence_json(evidence)))
    assert accepts("verdict", verdict_on(evidence).model_dump(mode="json"))
    assert not accepts("evidence", verdict_on(evidence).model_dump(mode="json"))


@pytest.mark.parametrize(
    ("model", "text", "valid"),
    [
        *((PolicyFile, path.read_text(), True) for path in sorted((ROOT / "policies").glob("*.yaml"))),
        (PolicyFile, EXTENDS + "version: 2\nrules: [{id: four-fifths, at_least: 85%, attributes: sex}]", True),
        (PolicyFile, EXTENDS + "evidence: {set_aside: [{attribute: afam, group: no, reason: few}]}", True),
        (PolicyFile, EXTENDS + "rules: [{id: a, metric: acuracy}]", False),
        (PolicyFile, EXTENDS + "rules: [{id: a, at_leest: 1}]", False),
        (PolicyFile, EXTENDS + "rules: [{id: a, at_least: high}]", False),
        (PolicyFile, EXTENDS + "rules: [{id: a, at_least: }]", False),
        (PolicyFile, EXTENDS + "evidence: {unknown_share_at_most: 25}", False),
        (PolicyFile, "extends: credit-fairness", False),
        (Configuration, "columns: {approved: decision=1, groups: sex, cutoff: 0.3}", True),
        (Configuration, "columns: {score_means: danger}", False),
        (Configuration, "colums: {}", False),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_schemas_and_models_accept_the_same_files(model, text, valid):
    Path("file.yaml").write_text(text)
    options = ["file.yaml"] if model is PolicyFile else ["--config", "file.yaml"]
    assert (run("policy", "explain", *options).exit_code == 0) == valid
    assert accepts("policy" if model is PolicyFile else "configuration", yaml.safe_load(text)) == valid
