"""Decision logs written as timelines, and a receiver of alerts."""

import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from ledgers import read_ledger
from releases import check, register
from running import run

MODEL = "scorecard"
START = datetime(2026, 3, 2, tzinfo=UTC)
HEADER = "time,version,race,decision,n"
# The approved of 2,000 applicants in each of the groups A, B and C. B, b and C breach demographic-parity alone.
HOURS = {
    ".": (1600, 1600, 1600),
    "=": (1600, 1400, 1600),  # exactly at the limit
    "B": (1600, 1360, 1580),
    "b": (1600, 1320, 1580),
    "C": (1600, 1580, 1360),
    "R": (1600, 1000, 1580),  # four-fifths too
    "v": (1600, None, 1600),  # B has vanished
    "_": (None, None, None),
}
BREACH = "2. 26B"
FIRES = [(2, 27, None)]
"""Its story."""


def at(hour):
    return f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}"


def hour_of(text):
    return text and (datetime.fromisoformat(text) - START) / timedelta(hours=1)


def lines(timeline, first=0, version="2"):
    """ "2. 26B" is two healthy hours, then 26 in which B is in breach. Hour h is judged by the tick at h + 1."""
    hours = "".join(sign * int(count or 1) for count, sign in re.findall(r"(\d*)(\S)", timeline))
    return [
        f"{at(hour + 0.5)},{version},{group},{decision},{count}"
        for hour, sign in enumerate(hours, first)
        for group, approved in zip("ABC", HOURS[sign], strict=True)
        if approved is not None
        for decision, count in (("approved", approved), ("declined", 2000 - approved))
    ]


def write_log(rows, name="log.csv", header=HEADER):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join([header, *(lines(rows) if isinstance(rows, str) else rows), ""]))


def configure(monitoring=(), columns=(), **settings):
    """With a window of one tick, unless told otherwise, so that a rule's latest value is that of the latest hour."""
    policy = {"policy": "ours", "extends": "credit-production", "monitoring": {"window_hours": 1, **dict(monitoring)}}
    Path("ours.yaml").write_text(yaml.safe_dump(policy))
    monitor = {"model": MODEL, "time": "time", "version_column": "version", "policies": ["ours.yaml"]} | settings
    columns = {"approved": "decision=approved", "groups": ["race"], "count": "n"} | dict(columns)
    sections = {"columns": columns, "monitor": monitor}
    stated = {name: {key: value for key, value in each.items() if value is not None} for name, each in sections.items()}
    Path("fairpolicy.yaml").write_text(yaml.safe_dump(stated))


def watch(*options, log="log.csv", until=None):
    result = run(
        "monitor", "run", log, "--format", "json", *options, *([] if until is None else ["--until", at(until)])
    )
    result.status = json.loads(result.stdout) if result.stdout else None
    return result


def story(status, section="incidents"):
    """For each incident, the hours at which it began, fired and was resolved."""
    return [tuple(hour_of(each[name]) for name in ("since", "fired_at", "resolved_at")) for each in status[section]]


def release_on_race(version):
    """Promotes a version that is registered on the one attribute that these logs have."""
    register(version, protected_attributes=["race"], strata=("race",))
    assert check(version, groups=("race",), strata=("race",)).exit_code == 0
    assert run("model", "promote", MODEL, version).exit_code == 0


def open_reviews():
    return [each["review"] for each in json.loads(run("review", "list", "--format", "json").stdout)]


def close(*numbers, decision="cleared"):
    return run("review", "close", *numbers, "--by", "Head of Model Risk", "--decision", decision, "--reason", "Seen.")


def unwrapped(text):
    return " ".join(text.split())


def records(kind):
    with read_ledger() as ledger:
        return list(ledger.records(kind=kind))


@contextmanager
def webhook(port=0):
    """`answers` are given in turn, each a status or a status and headers, and then 200. `taken` has what got one."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = server.answers.pop(0) if server.answers else 200
            status, headers = answer if isinstance(answer, tuple) else (answer, {})
            server.asked += 1
            server.taken += [body] * (status == 200)
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            """Where a redirect leads."""
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.answers, server.taken, server.asked = [], [], 0
        server.url = f"json://127.0.0.1:{server.server_port}/hooks/T0PSECRET"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
