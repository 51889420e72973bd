"""Which policies the monitor watches."""

from pathlib import Path

from decisions import configure, watch, write_log


def test_a_policy_that_limits_no_gap_is_watched_beside_those_for_a_release():
    Path("floor.yaml").write_text("policy: floor\nrules: [{id: floor, metric: group_approval_rate, at_least: 0.75}]")
    configure(policies=["ours.yaml", "floor.yaml"])
    write_log("2. 40B")
    assert {each["rule"] for each in watch().status["incidents"]} == {"demographic-parity", "floor"}
