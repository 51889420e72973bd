"""Signing in by a link."""

from functools import partial
from pathlib import Path

from consoles import URL, Browser, signed_in
from teams import person, start_team

from fairpolicy import Project
from fairpolicy.web.server import personal_console


def test_a_link_signs_in_once():
    console = personal_console(URL, Project)
    (link,) = console.links.values()
    first, second = Browser(console.app), Browser(console.app)
    assert first.open("/").status == 401
    assert "Nothing is recorded yet" in first.open(link).text
    assert second.open(link).status == second.open("/").status == 401


def test_a_session_ends_when_its_person_is_removed():
    start_team("modeller")
    browser = signed_in("modeller")
    assert browser.open("/").status == 200
    person("admin").remove_person("modeller")
    person("admin").add_person("modeller", role="modeller", key=person("modeller").person_key())
    assert browser.open("/").status == 401


def test_a_cookie_is_worth_nothing_after_signing_out():
    Project().adopt_policies()
    browser = signed_in()
    screen, cookie = browser.open("/"), browser.client.get_cookie("fairpolicy-http")
    assert "You have signed out" in browser.send(screen, "/sign-out").text
    browser.client.set_cookie(cookie.key, cookie.value)
    assert browser.open("/").status == 401


def test_a_link_is_kept_while_the_ledger_is_gone():
    start_team()
    console = personal_console(URL, partial(Project, person_key="approver.pem"))
    (link,), browser = console.links.values(), Browser(console.app)
    Path(".fairpolicy").rename("away")
    assert browser.open(link).status == 503
    Path("away").rename(".fairpolicy")
    assert browser.open("/").status == 401
    assert browser.open(link).status == 200
