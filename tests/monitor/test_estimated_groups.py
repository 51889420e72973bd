"""A new gap between estimated groups, which only the linear estimate shows."""

from decisions import at, configure, watch, write_log


def test_the_doubt_holds_until_the_linear_estimate_since_its_onset_complies():
    configure(columns={"groups": None, "group_probabilities": ["race=A,B"]})
    gaps = [0] * 40 + [0.18] * 3 + [0] * 3
    rows = [
        f"{at(hour + 0.5)},2,{share},{1 - share:.1f},{decision},{count}"
        for hour, gap in enumerate(gaps)
        for share in (0.8, 0.2)
        for approved in [round(20_000 * (0.8 - gap * (1 - share)))]
        for decision, count in (("approved", approved), ("declined", 20_000 - approved))
    ]
    write_log(rows, header="time,version,A,B,decision,n")
    results = [watch(until=hour) for hour in (40, 43, 44, 45, 46)]
    # Since the onset, the gap is 0.18, 0.135, 0.108 and then 0.09.
    assert [(each.exit_code, each.status["watches"][1]["state"]) for each in results] == [
        (0, "ok"),
        *[(3, "unwatched")] * 3,
        (0, "ok"),
    ]
