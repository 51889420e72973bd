import hashlib
import json
from functools import reduce
from pathlib import Path

import duckdb
import numpy as np
import pytest
from counts import evidence_of
from hypothesis import given
from hypothesis import strategies as st

from fairpolicy.core.errors import InputError
from fairpolicy.evidence.build import build_evidence
from fairpolicy.evidence.bundle import evidence_json, parse_evidence
from fairpolicy.evidence.portfolio import COLUMNS, generate_portfolio, write_portfolio
from fairpolicy.schemas.evidence import ModelIdentity, Settings


def gathered(portfolio, name):
    write_portfolio(portfolio, Path(name))
    return build_evidence(name, Settings(columns=COLUMNS), ModelIdentity(code_hash="0a1b2c3"))


@pytest.fixture
def bundle():
    return json.loads(evidence_json(gathered(generate_portfolio(3000), "scored.csv")))


def test_the_bundle_names_its_data_and_code(bundle):
    assert bundle["data"]["sha256"] == hashlib.sha256(Path("scored.csv").read_bytes()).hexdigest()
    assert bundle["model"] == {"code_hash": "0a1b2c3"}


def test_row_order_threads_and_file_format_change_no_figure(monkeypatch):
    portfolio = generate_portfolio(700_000)
    portfolio["pd"] += np.random.default_rng(0).random(700_000) * 1e-6
    order = np.random.default_rng(1).permutation(700_000)
    shuffled = {name: column[order] for name, column in portfolio.items()}
    connect = duckdb.connect
    figures = []
    for threads, rows, name in ((1, portfolio, "a.csv"), (4, shuffled, "b.csv"), (3, shuffled, "c.parquet")):
        monkeypatch.setattr(
            duckdb, "connect", lambda config=(), n=threads: connect(config={**dict(config), "threads": n})
        )
        figures.append(gathered(rows, name).model_dump(exclude={"data"}))
    assert figures[0] == figures[1] == figures[2]


def test_bins_are_closed_on_the_right():
    rows = [("a", 1, 1, default, 10) for default in (1, 0.9, 0.7, 0.3, 0.29999, 0)]
    points = evidence_of(rows, score_means="default").overall.reliability
    assert [(point.bin, point.rows) for point in points] == [(1, 20), (3, 10), (7, 10), (8, 10), (10, 10)]


ROWS = st.tuples(
    st.sampled_from(["a", "b", "c", None]),
    st.sampled_from([0, 1]),
    st.sampled_from([0, 1, None]),
    st.none() | st.sampled_from([0, 0.1, 1]) | st.floats(0, 1),
    st.sampled_from([1, 2, 30, 10**6, 10**11]),
)


@given(st.lists(ROWS, min_size=1, max_size=12))
def test_whatever_is_written_is_read_back_whole(rows):
    evidence = evidence_of(rows, confirm_direction=True)
    assert parse_evidence(evidence_json(evidence).encode(), "evidence.json") == evidence


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bundle_saved_again_by_another_tool_is_the_same(bundle, encoding):
    saved = json.dumps(bundle, sort_keys=True, indent=4).replace("\n", "\r\n").encode(encoding)
    assert json.loads(evidence_json(parse_evidence(saved, "evidence.json"))) == bundle


GROUP = "attributes.1.groups.1"
EDITS = {
    "a gap": ("attributes.1.gaps.disparate_impact_ratio.value", 0.99, "gaps.disparate_impact_ratio.value: "),
    "a gap's interval": ("attributes.1.gaps.disparate_impact_ratio.interval", [0.99, 1], "interval"),
    "a worst pair": ("attributes.0.gaps.disparate_impact_ratio.groups", ["x", "y"], "it says x"),
    "a rate": (f"{GROUP}.metrics.approval_rate.value", 0.5, 'group "Black", metrics.approval_rate.value'),
    "a rate's interval": ("overall.metrics.approval_rate.interval", [0, 1], "does not fit the size"),
    "a metric removed": (f"{GROUP}.metrics.true_positive_rate", None, "true_positive_rate is missing"),
    "a count": (f"{GROUP}.counts.good", 5000, "counts.good"),
    "a cell": (f"{GROUP}.cells.0.rows", 5000, "cells.0"),
    "a noise floor": (f"{GROUP}.ece_noise_floor", 0.5, "ece_noise_floor"),
    "a point of the curve": (f"{GROUP}.reliability.3.observed", 0.123, "reliability"),
    "a group removed": (GROUP, None, "do not add up"),
    "an attribute removed": ("attributes.1", None, "not the attributes that the settings name"),
    "the rows read": ("rows.read", 1, "rows.read"),
    "the AUC": ("ranking.auc.value", 0.99, "ranking.auc"),
    "a negative count": (f"{GROUP}.cells.0.rows", -1, "attributes.1.groups.1.cells.0.rows"),
    "not a number": (f"{GROUP}.metrics.accuracy.value", float("nan"), "finite"),
    "an unknown key": ("rows.usde", 1, 'Did you mean "used"?'),
    "a section removed": ("attributes", None, '"attributes" is missing'),
    "a newer format": ("format_version", 3, "newer format 3"),
    "another kind of file": ("format", None, "is not an evidence bundle"),
}


@pytest.mark.parametrize(("path", "value", "message"), EDITS.values(), ids=EDITS)
def test_an_edited_bundle_is_refused(bundle, path, value, message):
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    parent = reduce(lambda inner, key: inner[key], parents, bundle)
    if value is None:
        del parent[last]
    else:
        parent[last] = value
    with pytest.raises(InputError, match=r"^evidence\.json") as refusal:
        parse_evidence(json.dumps(bundle).encode(), "evidence.json")
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'{\n"format": ', "line 2: is not valid JSON"),
        (b'{"a": 1, "a": 2}', 'the key "a" is repeated'),
        (b"[" * 1_000_000, "nested too deeply"),
        (b"[]", "is not an evidence bundle"),
        (b"PAR1\x00\x81\xff\x8d\x90", "is not "),
    ],
    ids=["empty", "cut short", "repeated key", "deep", "a list", "binary"],
)
def test_a_broken_bundle_is_refused(content, message):
    with pytest.raises(InputError) as refusal:
        parse_evidence(content, "evidence.json")
    assert message in str(refusal.value)
