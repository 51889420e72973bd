"""The console in a real Chromium."""

import shutil
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from subprocess import PIPE, Popen

import pytest
from running import FAIRPOLICY, need

_BROKEN_WORDS = """() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    if (texts.currentNode.parentElement.closest(".unseen, code")) continue;
    for (const word of texts.currentNode.data.matchAll(/\\b[a-z]{3,16}\\b/gi)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


@pytest.fixture(scope="module")
def console_in_chromium():
    """Each call starts `fairpolicy serve` anew, with no cookies, so that it knows only what the ledger holds."""
    need(
        shutil.which("chromium") and find_spec("playwright") and find_spec("axe_playwright_python"), "Chromium and axe"
    )
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield partial(_console, playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet))


@contextmanager
def _console(browser):
    with Popen([FAIRPOLICY, "serve", "--port", "0"], stdout=PIPE, text=True) as server:
        try:
            with browser.new_page() as page:
                page.goto(next(line for line in server.stdout if "/sign-in" in line).strip())
                yield page
        finally:
            server.terminate()


def assert_usable(page):
    from axe_playwright_python.sync_playwright import Axe

    assert_fits(page)
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], page.url


def assert_fits(page):
    page.wait_for_load_state()
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
        assert page.evaluate(_BROKEN_WORDS) == [], page.url
