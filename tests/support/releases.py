"""Model versions for tests: registered, measured and checked through the command line."""

from functools import cache
from pathlib import Path

import pandas as pd
import yaml
from ledgers import succeed
from running import run

import fairpolicy
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.evidence.portfolio import generate_portfolio

MODEL = "scorecard"
FAIR_CUTOFF, UNFAIR_CUTOFF = 0.4, 0.12


def registration(version="1", cutoff=FAIR_CUTOFF, **changes):
    return {
        "name": MODEL,
        "version": version,
        "owner": "Head of Credit Risk",
        "features": ["debt_ratio", "history"],
        "thresholds": {"cutoff": cutoff, "score_means": "default"},
        "protected_attributes": ["sex", "race", "age:40"],
        "mitigation": {"method": "none", "reason": "No gap was found."},
        "hashes": {"artefact": "a" * 64, "code": "4f2a9c1", "training_data": "b" * 64},
    } | changes


def write_yaml(name, content):
    Path(name).write_text(yaml.safe_dump(content))
    return name


def register(version="1", cutoff=FAIR_CUTOFF, **changes):
    return succeed("model", "register", write_yaml("model.yaml", registration(version, cutoff, **changes)))


@cache
def applications():
    """Its recorded decisions are those of the fair cut-off."""
    risk = {"Black": 0.35, "Hispanic": 0.15}
    return pd.DataFrame(generate_portfolio(60_000, seed=1, extra_risk=risk, cutoff=FAIR_CUTOFF))


@cache
def _measured(**changes):
    columns = {"good_payer": "default=0", "score": "pd", "score_means": "default", "cutoff": FAIR_CUTOFF}
    given = columns | {"groups": ("sex", "race", "age:40"), "code_hash": "4f2a9c1"} | changes
    return fairpolicy.measure(applications(), model=MODEL, **given)


def evidence(version="1", **changes):
    """By default it passes, and matches the default registration."""
    measured = _measured(**changes)
    return measured.but(model=measured.model.but(version=version))


def check(version="1", *options, **changes):
    Path("evidence.json").write_text(evidence_json(evidence(version, **changes)))
    return run("check", "evidence.json", *options)


def release(version):
    register(version)
    assert check(version).exit_code == 0
    return succeed("model", "promote", MODEL, version)
