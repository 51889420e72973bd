"""Each kind of page in a real Chromium: offline, without errors, accessible, on a phone and on paper."""

import re
import shutil
import subprocess
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from ledgers import succeed
from pages import DECISIONS, EVERYTHING, HOSTILE, LONG, THIRTY, TWO, bundle, dashboard, decision_log, page, watch
from releases import MODEL, UNFAIR_CUTOFF, check, prose, register, write_yaml
from running import need

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio

PAGES = ["release", "model-card", "datasheet", "thirty", "decisions", "dashboard", "dashboard-thirty", "index"]
PAGES += ["segments", "investigation"]
BROKEN_WORDS = r"""() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    if (node.parentElement.closest("code, svg, .unseen, .overlong")) continue;
    const usual = node.data.replace(/\S{25,}/g, overlong => " ".repeat(overlong.length));
    for (const word of usual.matchAll(/\w{2,}/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(each => each.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
WORDY = "A long sentence on the model, which goes on and on. " * 20
TRADE_OFF = {
    "metric": "demographic_parity_difference",
    "attribute": "race",
    "limit": 0.1,
    "bound": "at_most",
    "utility": "accuracy",
    "chosen": {"fairness": 0.04, "utility": 0.81},
}


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium") and shutil.which("pdftotext"), "chromium and poppler-utils")
    need(find_spec("playwright") and find_spec("axe_playwright_python"), "playwright and axe-playwright-python")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.delenv("FAIRPOLICY_LEDGER", raising=False)
        patch.setenv("FAIRPOLICY_KEY", str(folder / "key.pem"))
        register("1", UNFAIR_CUTOFF)
        check("1", cutoff=UNFAIR_CUTOFF)
        mitigation = {"method": "reweighing", "settings": {"by": WORDY}, "reason": WORDY, "cost_in_utility": WORDY}
        register("2", mitigation=mitigation | {"trade_off": TRADE_OFF})
        card = write_yaml("card.yaml", dict.fromkeys(prose("model-card"), WORDY))
        succeed("model", "attach", MODEL, "2", card, "--kind", "model-card")
        check("2")
        made = {kind: page(kind, output=f"{kind}.html").path for kind in PAGES[:3]}
        bundle(THIRTY | dict.fromkeys(HOSTILE, 0.2), model=LONG, model_version="2026.09.1")
        made["thirty"] = page("release", output="thirty.html").path
        bundle(columns=DECISIONS)
        made["decisions"] = page("release", output="decisions.html").path
        bundle(TWO | {"Few": 0.0002}, columns=EVERYTHING | {"by": "sex"}, groups=["race"])
        made["segments"] = page("release", output="segments.html").path
        frame = pd.DataFrame(generate_portfolio(20_000, races=TWO | {LONG: 0.2}, extra_risk={LONG: 0.4}))
        explained = {"groups": "race", "by": "sex", "controls": "debt_ratio", "features": "debt_ratio,history,age"}
        made["investigation"] = fairpolicy.investigate(frame, **EVERYTHING, **explained, output="why.html").page.path
        watch(decision_log("2026-06-25", 30, silent=(12, 13), drift=range(20, 24)))
        made["dashboard"] = dashboard().path
        watch(decision_log("2026-01-01", 20, 3000, THIRTY), LONG)
        made["dashboard-thirty"] = dashboard("2026Q1").path
        return {name: path.resolve() for name, path in (made | {"index": Path("site/index.html")}).items()}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_in_the_browser(browser, files, name):
    from axe_playwright_python.sync_playwright import Axe

    assert files[name].stat().st_size < 2_000_000
    with browser.new_context(offline=True) as context:
        tab, requests, complaints = context.new_page(), [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", lambda error: complaints.append(error))
        tab.goto(files[name].as_uri())
        assert (requests, complaints) == ([files[name].as_uri()], [])
        assert tab.locator("script").count() == 0

        for width in (1200, 360):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate(BROKEN_WORDS) == []
        # At a phone's width, where tables scroll, there is more to get wrong.
        violations = Axe().run(tab).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []

        tab.set_viewport_size({"width": 680, "height": 800})
        tab.emulate_media(media="print")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 680, "wider than A4 within its margins"
        assert tab.evaluate(BROKEN_WORDS) == []
        figures = set(re.findall(r"\d+\.\d%", tab.inner_text("main")))
        for paper in ("A4", "Letter"):
            tab.pdf(path="page.pdf", format=paper)
            printed = subprocess.run(["pdftotext", "page.pdf", "-"], check=True, capture_output=True, text=True).stdout
            assert figures <= set(re.findall(r"\d+\.\d%", printed))
            assert "not whether it is lawful" in " ".join(printed.split())
            sheets = [" ".join(each.split()) for each in printed.split("\f")[:-1]]
            assert all(tab.title()[:40] in each for each in sheets)
            if name == "model-card":
                assert "Its cost" in sheets[0]
                assert "Standing today" in sheets[0]
                assert "Model details" not in sheets[0]
