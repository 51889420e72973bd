"""Settings that change between runs end no incident, and erase nothing that was tallied."""

from decisions import HEADER, lines, watch, write_log
from ledgers import read_ledger

from fairpolicy.monitor.state.incidents import TALLY_FILE
from fairpolicy.schemas.records.monitoring import DayTally


def attributes_by_day():
    with read_ledger() as ledger:
        days = [ledger.parsed(each, TALLY_FILE, DayTally) for each in ledger.records(kind="tally")]
    return list({day.day: [each.name for each in day.attributes] for day in days}.values())


def test_a_day_is_revised_to_more_attributes_and_never_to_fewer():
    write_log([f"{row},{sex}" for row in lines("100.") for sex in "FM"], header=f"{HEADER},sex")
    watch(until=48)
    watch("--group", "sex", until=72)
    assert attributes_by_day() == [["race"], ["race"], ["sex"]]
    watch("--group", "race", "--group", "sex", until=96)
    assert attributes_by_day() == [["race", "sex"]] * 4
