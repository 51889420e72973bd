"""The console in a real Chromium."""

import shutil
from contextlib import contextmanager
from importlib.util import find_spec
from subprocess import PIPE, Popen

from running import FAIRPOLICY, need


@contextmanager
def console_in_chromium():
    """`fairpolicy serve` as a process of its own, so that the next one knows only what the ledger holds."""
    need(
        shutil.which("chromium") and find_spec("playwright") and find_spec("axe_playwright_python"), "Chromium and axe"
    )
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright, Popen([FAIRPOLICY, "serve", "--port", "0"], stdout=PIPE, text=True) as server:
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
            page.goto(next(line for line in server.stdout if "/sign-in" in line).strip())
            yield page
        finally:
            server.terminate()


def assert_fits(page):
    page.wait_for_load_state()
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
