"""Where several groups have the figure at one end of a gap, the result says so."""

import html
import re
from pathlib import Path

import pandas as pd
from running import run, shared
from tables import bundle_of

import fairpolicy


def said(**groups):
    """By group, the approved and the declined."""
    rows = [(name, 1 - place, n) for name, counts in groups.items() for place, n in enumerate(counts)]
    frame = pd.DataFrame(rows, columns=["g", "d", "n"])
    fairpolicy.measure(frame, approved="d=1", groups="g", count="n", output="bundle.json")
    return checked()


def checked():
    return " ".join(run("check", "bundle.json", "--policy", "credit-decisions").stdout.split())


def test_the_shared_case():
    bundle_of(shared("cases/files/tied-cells.csv"), "--approved", "d=1", "--group", "sex+age:25")
    assert checked().count('"M + 25 and over" ties with "F + 25 and over", "M + under 25".') == 1
    assert 'less often than those in "M + 25 and over", "F + 25 and over" and "M + under 25".' in checked()


def test_ties_on_either_side():
    text = said(A=(400, 600), B=(200, 300), C=(700, 300), D=(350, 150), E=(699, 301))
    assert '"A" ties with "B". "D" ties with "C".' in text
    assert 'in "A" and "B" are approved 30.0 percentage points less often than those in "D" and "C".' in text


def test_a_gap_within_its_limit_has_no_word_of_ties():
    assert "ties" not in said(A=(700, 300), B=(700, 300), C=(690, 310))


def test_a_page_gives_no_withheld_figure_back_by_a_tie():
    policy = "{policy: few, version: '1', extends: credit-decisions, evidence: {group_size_at_least: 5}}"
    Path("few.yaml").write_text(policy)

    def page(**groups):
        said(**groups)
        assert "ties with" in run("check", "bundle.json", "--policy", "few.yaml").stdout
        result = run("report", "release", "bundle.json", "--policy", "few.yaml", "-o", "page.html")
        assert result.exit_code == 0, result.stderr
        return Path("page.html").read_text(encoding="utf-8")

    assert "ties with" in page(A=(500, 500), B=(70, 10), C=(1400, 200))
    withheld = page(A=(500, 500), B=(7, 1), C=(1400, 200))
    assert "ties with" not in withheld
    assert not re.search(r'"[BC]" and "[BC]"', html.unescape(withheld))
