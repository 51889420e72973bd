"""Writes a ledger and its exports into a new folder: PYTHONPATH=tests/support python make_fixture.py FOLDER"""

import os
import sys
from contextlib import chdir
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from ledgers import add_notes, save, succeed
from releases import MODEL, UNFAIR_CUTOFF, applications, check, register, release, write_yaml

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio, with_times


def check_segments_of_estimated_groups():
    frame = applications()
    frame = frame.assign(a=np.where(frame.race == "Black", 0.2, 0.95), product=np.where(frame.id % 3, "card", "loan"))
    columns = {"approved": "decision=approved", "good_payer": "default=0", "outcomes_sampled": True, "by": "product"}
    evidence = fairpolicy.measure(frame.assign(b=1 - frame.a), **columns, group_probabilities="race=a,b")
    fairpolicy.check(evidence, "credit-fairness")


def write_fixture(folder):
    os.environ.update(FAIRPOLICY_LEDGER=str(folder / "ledger.db"), FAIRPOLICY_KEY="first.pem")
    os.environ["FAIRPOLICY_ACTOR"] = "Model Risk"
    succeed("ledger", "retention", 120)
    release("1")
    first_key = succeed("ledger", "key").stdout
    save(folder / "checkpoint.txt", "ledger", "checkpoint")

    succeed("ledger", "key", "--rotate-to", "second.pem")
    os.environ["FAIRPOLICY_KEY"] = "second.pem"
    add_notes(1, model="another")
    register("2", UNFAIR_CUTOFF, mitigation={"method": "reweighing", "settings": {"attribute": "race"}})
    note = write_yaml("why.yaml", {"reason": "A gap by race.", "cost_in_utility": "0,3 % of accuracy, or 5 000 €."})
    succeed("model", "attach", MODEL, "2", note, "--kind", "mitigation")
    check("2", cutoff=UNFAIR_CUTOFF)
    terms = ["--rule", "four-fifths", "--attribute", "race", "--worst", 0.7, "--days", 30]
    succeed("waiver", "grant", MODEL, "2", *terms, "--approver", "Chief Risk Officer", "--reason", "A pilot")
    succeed("report", "datasheet", "evidence.json")
    check_segments_of_estimated_groups()
    drifted = generate_portfolio(9000, penalty={"Black": 2})
    # A frame, since the ledger would record the path of a file.
    log = pd.DataFrame(with_times(drifted, date(2026, 3, 1), 48))
    assert not fairpolicy.Project().monitor(
        log, approved="decision=approved", groups="race", time="time", model="watched"
    )
    succeed("model", "promote", MODEL, "2", "--override", "Chief Risk Officer", "--reason", "A pilot")

    os.environ["FAIRPOLICY_KEY"] = "third.pem"
    last_key = succeed("ledger", "key", "--lost", "--reason", "The disk failed").stdout
    succeed("model", "rollback", MODEL, "--reason", "The pilot ended")
    (folder / "keys.txt").write_text(first_key + last_key)
    succeed("ledger", "export", "-o", folder / "whole.zip")
    succeed("ledger", "export", "-o", folder / "partial.zip", "--model", MODEL)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    if (target / "ledger.db").exists():
        sys.exit(f"{target} holds a ledger already")
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_fixture(target)
    for lock in target.glob("*.lock"):
        lock.unlink()
