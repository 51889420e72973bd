"""Inputs for every kind of page, and a page read back as its tables and text."""

import xml.etree.ElementTree as ET
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
from ledgers import succeed
from running import run

import fairpolicy
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.evidence.portfolio import generate_portfolio

TWO = {"White": 0.7, "Black": 0.3}
LONG = "Native Hawaiian or Other Pacific Islander, not Hispanic or Latino, reported jointly"
THIRTY = {f"{LONG} {number}" if number % 7 == 0 else f"Region {number}": 0.88**number for number in range(29)}
THIRTY["Ununterbrochen" * 6] = 0.3
HOSTILE = [
    "<script>alert(1)</script>",
    "{{ 7*7 }} {% raw %}",
    "[link](https://example.org) **bold** | `code`",
    '"><img src=x onerror=alert(1)> &amp;',
]
DECISIONS = {"approved": "decision=approved"}
EVERYTHING = DECISIONS | {"good_payer": "default=0", "score": "pd", "score_means": "default"}


def bundle(races=TWO, rows=20_000, columns=EVERYTHING, groups=("sex", "race"), file="evidence.json", **identity):
    frame = pd.DataFrame(generate_portfolio(rows, seed=3, races=races, extra_risk={list(races)[1]: 0.5}))
    return saved(fairpolicy.measure(frame, groups=groups, **columns, **identity), file)


def saved(evidence, file="evidence.json"):
    Path(file).write_text(evidence_json(evidence))
    return evidence


def page(kind, *options, output="page.html", evidence="evidence.json"):
    succeed("report", kind, evidence, "-o", output, *options)
    return Read(output)


def decision_log(first, days, daily=1500, races=TWO, silent=(), drift=()):
    """`silent` and `drift` are days, counted from the first. In a drift the second group is mostly declined."""
    frame = pd.DataFrame(generate_portfolio(days * daily, seed=5, races=races, cutoff=0.4))
    day = np.arange(len(frame)) // daily
    start = datetime.fromisoformat(first).replace(tzinfo=UTC)
    frame["time"] = start + pd.to_timedelta(np.arange(len(frame)) * 86_400 // daily, "s")
    drifting = np.isin(day, drift) & (frame["race"] == list(races)[1])
    frame.loc[drifting & (frame["pd"] > 0.08), "decision"] = "declined"
    return frame[~np.isin(day, silent)]


def watch(frame, model="scorecard", columns=EVERYTHING, groups=("sex", "race")):
    frame.to_parquet("log.parquet")
    options = [part for key, value in columns.items() for part in (f"--{key.replace('_', '-')}", value)]
    options += [part for group in groups for part in ("--group", group)]
    until = (frame["time"].max().normalize() + timedelta(days=1)).isoformat()
    result = run("monitor", "run", "log.parquet", "--model", model, "--time", "time", "--until", until, *options)
    assert result.exit_code != 2, result.output


def dashboard(quarter="2026Q3", *options):
    succeed("report", "dashboard", "--quarter", quarter, "-o", "site", *options)
    (path,) = Path("site").glob(f"*-{quarter}.html")
    return Read(path)


class Read(HTMLParser):
    """`tables[caption][row's name]` is the text of the row's other cells, each with its small print."""

    def __init__(self, path):
        super().__init__()
        self.path, self.source = Path(path), Path(path).read_text(encoding="utf-8")
        self.tags, self._tables, self._words, self._into = set(), [], [], None
        self.feed(self.source)
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "caption":
            self._tables.append(([], []))
            self._into = self._tables[-1][0]
        elif tag == "tr":
            self._tables[-1][1].append([])
        elif tag in ("th", "td"):
            self._tables[-1][1][-1].append(into := [])
            self._into = into

    def handle_endtag(self, tag):
        if tag in ("caption", "th", "td"):
            self._into = None

    def handle_data(self, data):
        if self.lasttag != "style":
            self._words.append(data)
        if self._into is not None and data.strip():
            self._into.append(data.strip())

    @property
    def tables(self):
        return {
            caption[0]: {row[0][0]: [" ".join(cell) for cell in row[1:]] for row in rows[1:]}
            for caption, rows in self._tables
        }

    def plots(self, starting=""):
        """The charts with axes whose description starts so."""
        parts = self.source.split('<svg class="plot"')[1:]
        found = [ET.fromstring(f"<svg{part.partition('</svg>')[0]}</svg>") for part in parts]
        return [each for each in found if each.get("aria-label").startswith(starting)]
