"""A metric is defined once, serves single values and arrays alike, and can be added without harm to stored evidence."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import ROOT

import fairpolicy
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import EVIDENCE_FORMAT, METRICS, RATES
from fairpolicy.evidence.portfolio import generate_portfolio, write_portfolio

SIX = st.lists(st.integers(0, 500), min_size=6, max_size=6)


@given(st.lists(SIX, min_size=1, max_size=5), st.sampled_from([1, 2.5]))
def test_an_array_of_counts_gives_the_figures_of_each_alone(groups, weight):
    def counts(rows):
        return GroupCounts(rows, [weight * each for each in rows], [weight**2 * each for each in rows])

    together = counts(list(np.array(groups, dtype=float).T))
    for measure in RATES:
        alone = [float(counts(each).estimate(measure)) for each in groups]
        assert list(together.estimate(measure)) == pytest.approx(alone, nan_ok=True)
        assert list(together.support(measure)) == pytest.approx([counts(each).support(measure) for each in groups])


def test_an_unknown_measure_is_an_error():
    with pytest.raises(fairpolicy.InputError, match=r'unknown measure "acuracy"\. Did you mean "accuracy"'):
        GroupCounts().value("acuracy")


def test_each_metric_has_a_row_in_the_docs():
    docs = (ROOT / "docs/metrics.md").read_text()
    assert [
        name for name, it in METRICS.items() if it.is_measured and f"`{name.removeprefix('group_')}`" not in docs
    ] == []


def python_with(**entries):
    """Runs Python on a copy of the product whose registry has one more entry in each of these tables."""
    shutil.copytree(fairpolicy.__path__[0], "later/fairpolicy", ignore=shutil.ignore_patterns("__pycache__"))
    registry = Path("later/fairpolicy/evidence/metrics/registry.py")
    for table, entry in entries.items():
        registry.write_text(registry.read_text().replace(f"\n{table} = {{\n", f"\n{table} = {{\n    {entry}\n"))

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=os.environ | {"PYTHONPATH": "later"}, capture_output=True, text=True
        )
        assert (done.returncode != 2, "Traceback" in done.stderr) == (True, False), done.stderr
        return done.stdout

    return python


def test_the_entry_in_the_docs_adds_a_gap_everywhere_and_format_1_still_opens_replays_and_promotes():
    [entry] = re.findall(r'^    (".*since=.*)$', (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    python = python_with(GAPS=entry)

    def command(line):
        return python("-c", "from fairpolicy.cli.main import main; main()", *line.split())

    write_portfolio(generate_portfolio(20_000, extra_risk={"Black": 1}), Path("a.csv"))
    columns = "--approved decision=approved --good-payer default=0 --group race"
    fairpolicy.measure("a.csv", approved="decision=approved", good_payer="default=0", groups="race").save("old.json")
    command(f"evidence a.csv {columns} -o new.json")
    new = json.loads(Path("new.json").read_text())
    assert new["format_version"] == EVIDENCE_FORMAT + 1
    rates = [each["metrics"]["bad_rate_among_approved"]["value"] for each in new["attributes"][0]["groups"]]
    gap = pytest.approx(max(rates) - min(rates))

    Path("bank.yaml").write_text("policy: bank\nrules: [{id: bad-rates, metric: bad_rate_difference, at_most: 0.01}]")
    for bundle in ("old.json", "new.json"):
        [result] = json.loads(command(f"check {bundle} --policy bank.yaml --no-record --format json"))["results"]
        assert (result["outcome"], result["value"]) == ("fail", gap)
    changes = json.loads(command("compare old.json new.json --format json"))["gaps"]
    assert [(it["before"]["value"], it["after"]["value"]) for it in changes if it["label"] == "bad rate gap"] == [
        (gap, gap)
    ]
    command("report release new.json --previous old.json --policy bank.yaml -o page.md")
    assert f"| Bad rate gap | {gap.expected:.3f} | {gap.expected:.3f} |" in Path("page.md").read_text()

    Path(".fairpolicy").mkdir()
    shutil.copy(ROOT / "tests/fixtures/format-1/ledger.db", ".fairpolicy")
    assert "replayed: 2. Different now: 0" in command("ledger replay")
    command("ledger key --lost --reason Discarded")
    command("model promote scorecard 2 --override Risk --reason Trial")
    Path("stored.json").write_text(command("ledger show 6 --file evidence.json"))
    assert command("check stored.json").startswith("PASS")
    assert "scorecard 1 is in production (record" in command("model promote scorecard 1")
