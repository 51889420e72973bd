"""Model versions for tests: registered, measured and checked through the command line."""

from functools import cache
from pathlib import Path

import pandas as pd
import yaml
from ledgers import succeed, write_ledger
from running import run

import fairpolicy
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.evidence.holdout.split import describe_own_split
from fairpolicy.evidence.portfolio import generate_portfolio
from fairpolicy.evidence.sources import open_source
from fairpolicy.registry.splits import record_split
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.model_documents import SECTIONS

MODEL = "scorecard"
RISK = {"Black": 0.35, "Hispanic": 0.15}
FAIR_CUTOFF, UNFAIR_CUTOFF = 0.4, 0.12
STRATA = ("sex", "race")


def registration(version="1", cutoff=FAIR_CUTOFF, **changes):
    return {
        "name": MODEL,
        "version": version,
        "owner": "Head of Credit Risk",
        "features": ["debt_ratio", "history"],
        "thresholds": {"cutoff": cutoff, "score_means": "default"},
        "protected_attributes": ["sex", "race", "age:40"],
        "mitigation": {"method": "none", "reason": "No gap was found."},
        "split": split().sha256,
        "hashes": {"artefact": "a" * 64, "code": "4f2a9c1", "training_data": "b" * 64},
    } | changes


def write_yaml(name, content):
    Path(name).write_text(yaml.safe_dump(content))
    return name


def prose(kind):
    """A model card or a datasheet with every section written."""
    return {section.key: f"What is known of the {section.heading.lower()}." for section in SECTIONS[kind]}


def document(version="1", model=MODEL):
    for kind in SECTIONS:
        succeed("model", "attach", model, version, write_yaml(f"{kind}.yaml", prose(kind)), "--kind", kind)


def register(version="1", cutoff=FAIR_CUTOFF, *, documented=True, strata=STRATA, **changes):
    with write_ledger() as ledger:
        record_split(ledger, split(strata))
    changes = {"split": split(strata).sha256} | changes
    result = succeed("model", "register", write_yaml("model.yaml", registration(version, cutoff, **changes)))
    if documented:
        document(version, changes.get("name", MODEL))
    return result


@cache
def applications():
    """Its recorded decisions are those of the fair cut-off."""
    return pd.DataFrame(generate_portfolio(60_000, seed=1, extra_risk=RISK, cutoff=FAIR_CUTOFF))


@cache
def split(strata=STRATA):
    """Its held-out side is the applications."""
    training = pd.DataFrame(generate_portfolio(60_000, seed=2, extra_risk=RISK, first_id=100_000))
    columns = Columns(good_payer="default=0", groups=list(strata))
    return describe_own_split(*(open_source(side, []) for side in (training, applications())), columns, "id")


@cache
def _measured(**changes):
    columns = {"good_payer": "default=0", "score": "pd", "score_means": "default", "cutoff": FAIR_CUTOFF}
    given = columns | {"groups": ("sex", "race", "age:40"), "code_hash": "4f2a9c1"} | changes
    return fairpolicy.measure(applications(), model=MODEL, **given)


def evidence(version="1", strata=STRATA, **changes):
    """By default it passes, and matches the default registration."""
    measured = _measured(**changes)
    return measured.but(
        model=measured.model.but(version=version), data=measured.data.but(held_out_of=split(strata).sha256)
    )


def check(version="1", *options, **changes):
    Path("evidence.json").write_text(evidence_json(evidence(version, **changes)))
    return run("check", "evidence.json", *options)


def release(version):
    register(version)
    assert check(version).exit_code == 0
    return succeed("model", "promote", MODEL, version)
