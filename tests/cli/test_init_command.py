import json
import re
from pathlib import Path

import jsonschema
import yaml
from running import run

from fairpolicy.evidence.portfolio import generate_portfolio, write_portfolio


def schema_of(file):
    reference = re.match(r"# yaml-language-server: \$schema=(\S+)\n", file.read_text())[1]
    return json.loads((file.parent / reference).read_text())


def test_each_file_is_tied_to_a_schema_that_it_fits_once_filled_in():
    assert run("init", "bank").exit_code == 0
    files = sorted(Path("bank").rglob("*.yaml"))
    assert len(files) == 6
    registration = Path("bank/model/registration.yaml")
    assert run("model", "register", registration).exit_code == 2
    filled = {"name": "card", "version": "1", "owner": "Head of Credit Risk", "cutoff": "0.25", "reason": "No gap."}
    filled |= {"artefact": "a" * 64, "code": "4f2a9c1", "training_data": "b" * 64}
    text = re.sub(r"(?m)^ *(\w+):$", lambda key: f"{key[0]} {filled.get(key[1], '')}", registration.read_text())
    registration.write_text(text.replace("features: []", "features: [history]"))
    for file in files:
        jsonschema.validate(yaml.safe_load(file.read_text()), schema_of(file))
    assert run("model", "register", registration).exit_code == 0


def test_the_starter_works_as_it_is():
    run("init")
    assert "0 warnings" in run("policy", "lint").stdout
    tested = run("policy", "test")
    assert (tested.exit_code, tested.stderr) == (0, "")
    write_portfolio(generate_portfolio(5000), Path("scored.csv"))
    assert run("evidence", "scored.csv").exit_code == 0
    verdict = json.loads(run("check", "evidence.json", "--no-record", "--format", "json").stdout)
    assert [each["name"] for each in verdict["policies"]] == ["bank-fairness", "credit-governance"]


def test_nothing_is_overwritten_or_half_written():
    Path("fairpolicy.yaml").write_text("columns: {}\n")
    Path("model").write_text("a file")
    assert "is in the way" in run("init").stderr
    assert not Path("policies").exists()
    Path("model").unlink()
    assert "kept as it was" in run("init").stdout
    assert Path("fairpolicy.yaml").read_text() == "columns: {}\n"
