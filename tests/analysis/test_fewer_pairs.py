"""The search for cut-offs compares the pairs that `check` does, and reads ranges in bands as it does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairpolicy

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": np.resize(["<25", "25-34", ">74"], 30_000)})
TABLE["pd"] = (RANDOM.random(30_000) * 0.6 + TABLE.age.map({"<25": 0.08, "25-34": 0.04, ">74": 0})).round(3)
TABLE["default"] = 1 * (RANDOM.random(30_000) < TABLE.pd)
COLUMNS = {"score": "pd", "score_means": "default", "good_payer": "default=0", "groups": "age:25,62"}


@pytest.mark.parametrize("per_group", [None, "age"])
@pytest.mark.parametrize(
    "evidence", [{"reference_groups": {"age": "25 to 61"}}, {"may_be_favoured": {"age": "62 and over"}}]
)
def test_a_cutoff_that_passes_only_with_fewer_pairs_is_found(evidence, per_group):
    rules = [{"id": "parity", "metric": "demographic_parity_difference", "at_most": 0.1}]
    Path("bank.yaml").write_text(json.dumps({"policy": "bank", "evidence": evidence, "rules": rules}))
    within = {"approve_at_least": 0.3, "approve_at_most": 0.7, "gain": 1, "loss": 2}
    remedies = fairpolicy.Project().remediate(TABLE, **COLUMNS, **within, policy="bank.yaml", per_group=per_group)
    assert {each.cutoff_outcome for each in remedies.candidates} == {"pass"}
    # Over all pairs, the gap is 0.13 at any common cut-off in this range.
    assert any(each.safe for each in remedies.candidates if each.method == "common-cutoff")
    assert all(each.chance_of_passing > 0.5 for each in remedies.candidates if each.safe)
    assert not per_group or any(each.cutoffs and len(each.cutoffs) == 3 for each in remedies.candidates)
