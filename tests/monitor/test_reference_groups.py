"""The monitor compares the pairs that `check` does, and says which rules it leaves to `check`."""

import json
from pathlib import Path

import pytest
from decisions import BREACH, FIRES, HEADER, configure, lines, story, unwrapped, watch, write_log
from running import run


def watching(**evidence):
    Path("bank.yaml").write_text(json.dumps({"policy": "bank", "extends": "credit-decisions", "evidence": evidence}))
    configure(policies=["ours.yaml", "bank.yaml"])


# A is approved at 80%, B at 68% and C at 79%.
@pytest.mark.parametrize(
    ("evidence", "gap"),
    [
        ({}, 0.12),
        ({"reference_groups": {"race": "C"}}, 0.11),
        ({"reference_groups": {"race": "B"}}, 0.12),
        ({"reference_groups": {"race": "Nobody"}}, 0.12),
        ({"may_be_favoured": {"race": "A"}}, 0.11),
        ({"may_be_favoured": {"race": ["A", "C"]}}, 0),
        ({"reference_groups": {"race": "A"}, "may_be_favoured": {"race": "A"}}, 0),
    ],
)
def test_it_alerts_where_check_fails(evidence, gap):
    watching(**evidence)
    write_log("300B")
    run("evidence", "log.csv", "-o", "evidence.json")
    verdict = json.loads(
        run("check", "evidence.json", "--policy", "bank.yaml", "--no-record", "--format", "json").stdout
    )
    status = watch("--backtest").status
    [result], [watched] = (
        [it for it in each if it["rule"] == "demographic-parity"] for each in (verdict["results"], status["watches"])
    )
    assert [result["value"], watched["value"]] == pytest.approx([gap, gap])
    assert bool(status["incidents"]) == (result["outcome"] == "fail") == bool(gap)


def test_a_rule_is_not_ok_while_its_reference_is_gone():
    watching(reference_groups={"race": "B"})
    write_log("2. 100v")
    assert "ok" not in [each["state"] for each in watch("--backtest").status["watches"]]


def test_a_log_needs_no_date_or_price_and_overrides_are_said_to_raise_no_alert():
    scored = {"score": "pd", "score_means": "default", "cutoff": 0.5, "date": "applied", "price": "rate"}
    configure(columns=scored)
    write_log([f"{row},0.1" for row in lines(BREACH)], header=f"{HEADER},pd")
    assert story(watch("--backtest").status) == FIRES
    assert "(overrides) raise no alert" in unwrapped(run("monitor", "run", "log.csv").stdout)
