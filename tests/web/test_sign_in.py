"""Signing in at a real OpenID provider, and what the console's key then signs."""

import json
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from consoles import URL, Browser
from providers import (
    FALSE_CLAIMS,
    MODELLER,
    OFFICER,
    address,
    answer,
    callback,
    console_for,
    running_provider,
    sign_in,
    start_team_with_console,
)
from running import run
from teams import act_as, ask_to_promote, person, start_team

from fairpolicy import Project


@pytest.fixture(scope="module")
def provider():
    with running_provider() as running:
        yield running


@pytest.fixture
def app(provider):
    start_team_with_console()
    return console_for(provider)


def test_signing_in_leads_to_the_page_that_was_wanted(app):
    browser = Browser(app)
    (start,) = (each for each in browser.open("/audit?kind=person").links if "openid" in each)
    location = browser.client.get(start).location
    assert "code_challenge_method=S256" in location
    page = browser.open(answer(location, OFFICER, email=address(OFFICER).upper()))
    assert (page.status, page.path) == (200, "/audit?kind=person")
    assert OFFICER in browser.open("/check").text


def test_signing_in_leads_to_no_other_site(app):
    for wanted in ("https://other.example", "//other.example", ".other.example", "@other.example", "/%0d%0aA:b"):
        browser = Browser(app)
        response = browser.client.get(callback(browser, OFFICER, f"/openid/start?next={wanted}"))
        assert response.location.startswith(f"{URL}/"), wanted


def test_only_an_enrolled_and_verified_address_gets_in(app):
    for name, claims, said in [
        ("Stranger", {}, "Nobody is enrolled with the sign-in name"),
        (OFFICER, {"email_verified": False}, "is verified"),
        (OFFICER, {"email_verified": "false"}, "is verified"),
        (OFFICER, {"email": ""}, "did not give your"),
        # The Kelvin sign is another address to a provider, but folds to a plain k.
        (OFFICER, {"email": address(OFFICER).replace("k", "\N{KELVIN SIGN}")}, "can be taken for another"),
    ]:
        browser = Browser(app)
        page = browser.open(callback(browser, name, **claims))
        assert (page.status, said in page.text, browser.open("/").status) == (403, True, 401), page.text


def test_another_claim_can_hold_the_name(app, provider):
    browser = Browser(console_for(replace(provider, claim="preferred_username")))
    browser.open(callback(browser, OFFICER, preferred_username=address(MODELLER), email_verified=False))
    assert MODELLER in browser.open("/check").text


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(app):
    browser, other = Browser(app), Browser(app)
    back = callback(browser, OFFICER)
    other.client.get("/openid/start")
    assert other.open(back).status == other.open("/").status == 401
    before = browser.client.get_cookie("fairpolicy-http")
    assert browser.open(back).status == 200
    other.client.set_cookie(before.key, before.value)
    assert other.open("/").status == other.open(back).status == other.open("/").status == 401


def test_a_token_with_another_nonce_is_refused(app):
    browser = Browser(app)
    location = re.sub("nonce=[^&]+", "nonce=another", browser.client.get("/openid/start").location)
    assert browser.open(answer(location, OFFICER)).status == browser.open("/").status == 401
    for query in ("", "?error=access_denied", "?code=a&state=b"):
        assert "was not completed" in browser.open(f"/openid/callback{query}").text


def test_a_token_of_another_issuer_for_another_client_or_too_old_is_refused(app, monkeypatch):
    for claim, value in (("iss", "https://other.example"), ("aud", "another-client"), ("exp", 1_000_000)):
        with monkeypatch.context() as changed:
            changed.setitem(FALSE_CLAIMS, claim, value)
            browser = Browser(app)
            assert browser.open(callback(browser, OFFICER)).status == browser.open("/").status == 401, claim


def test_a_wrong_secret_is_explained_to_the_operator_but_not_shown(app, provider, caplog):
    browser = Browser(console_for(replace(provider, client_secret="mistyped")))
    assert browser.open(callback(browser, OFFICER)).status == 401
    said = " ".join(each.getMessage() for each in caplog.records if each.name.startswith("fairpolicy"))
    assert ("invalid_client" in said, "mistyped" in said) == (True, False)


def test_a_provider_or_a_ledger_that_is_down_is_named(app):
    with running_provider() as stopped:
        browser = Browser(console_for(stopped))
    page = browser.open("/openid/start")
    assert (page.status, "does not answer" in page.text) == (502, True)
    browser = Browser(app)
    Path(".fairpolicy").rename("away")
    page = browser.open(callback(browser, OFFICER))
    assert (page.status, "The ledger cannot be used" in page.text) == (503, True)


def test_sessions_end_with_their_person_the_consoles_key_or_a_restart(app, provider):
    officer, modeller = sign_in(app, OFFICER), sign_in(app, MODELLER)
    restarted, cookie = Browser(console_for(provider)), officer.client.get_cookie("fairpolicy-http")
    restarted.client.set_cookie(cookie.key, cookie.value)
    assert restarted.open("/").status == 401
    person("admin").remove_person(MODELLER)
    assert (officer.open("/").status, modeller.open("/").status) == (200, 401)
    person("admin").remove_person("console")
    assert officer.open("/").status == 401


def test_behind_https_the_cookie_is_secure_and_forms_work():
    start_team_with_console()
    url = "https://localhost"
    with running_provider(url) as provider:
        browser = sign_in(console_for(provider, url), OFFICER)
    cookie = browser.client.get_cookie("__Host-fairpolicy-https")
    assert (cookie.secure, cookie.http_only, cookie.same_site) == (True, True, "Lax")
    fields = browser.open("/").fields
    for referrer, status in (("https://other.example/", 400), (f"{url}/", 200)):
        assert browser.client.post("/sign-out", data=fields, headers={"Referer": referrer}).status_code == status


def test_an_approval_in_the_browser_verifies_offline_with_the_persons_name(app, monkeypatch):
    number, officer = ask_to_promote(monkeypatch), sign_in(app, OFFICER)
    assert "is approved" in officer.send(f"/requests/{number}", decision="approve").text
    Path("audit.zip").write_bytes(officer.client.get("/audit/export?download=yes").data)
    Project().public_key(output="ledger.pub")
    shutil.rmtree(".fairpolicy")
    for key in Path().glob("*.pem"):
        key.unlink()
    verified = run("ledger", "verify", "audit.zip", "--key", "ledger.pub")
    assert (verified.exit_code, "VERIFIED" in verified.stdout) == (0, True), verified.output
    log = run("ledger", "log", "--export", "audit.zip", "--kind", "approval", "--format", "json")
    approval = json.loads(log.stdout)[-1]
    assert (approval["actor"], approval["body"]["request"]) == (OFFICER, number)
    assert approval["body"]["signed"]["console"] == "console"
    with zipfile.ZipFile("audit.zip") as export:
        assert any(OFFICER.encode() in export.read(name) for name in export.namelist() if name.endswith(".html"))


def test_serve_refuses_an_unsafe_start(provider, monkeypatch):
    start_team("modeller")
    act_as(monkeypatch, "modeller")
    monkeypatch.setattr("fairpolicy.web.server.serve", lambda *_: pytest.fail("it started"))
    monkeypatch.setenv("FAIRPOLICY_CLIENT_SECRET", provider.client_secret)
    team = ("--issuer", provider.issuer, "--client-id", provider.client_id)
    for options, said in [
        (("--host", "0.0.0.0"), "only if people sign in"),
        (("--host", ""), "only if people sign in"),
        (("--host", "0.0.0.0", "--demo", "."), "only if people sign in"),
        (("--url", "https://console.example"), "give --issuer"),
        (team[:2], "goes with --client-id"),
        ((*team, "--demo", "."), "not with --demo"),
        ((*team, "--url", "http://console.example"), "--url should start with https://"),
        ((*team, "--url", "https://console.example/a"), "should have no path"),
        ((*team, "--url", "https://console.example:port"), "--url is not a URL"),
        (("--issuer", "https://[", *team[2:]), "--issuer is not a URL"),
        (("--issuer", "http://login.example", *team[2:]), "--issuer should start with https://"),
        (team, "with the role console"),
        (("--demo", "."), "is not a folder that `fairpolicy demo` left"),
    ]:
        result = run("serve", "--port", "0", *options)
        assert (result.exit_code, said in " ".join(result.stderr.split())) == (2, True), result.output


def test_a_demos_marker_opens_no_other_ledger(monkeypatch):
    monkeypatch.setattr("fairpolicy.web.server.serve", lambda *_: pytest.fail("it started"))
    for name in ("other", "team"):
        Project(ledger=f"{name}.db", key="demo.key" if name == "team" else "other.key").adopt_policies()
    Path("keys").mkdir()
    Project(ledger="other.db", key="other.key").public_key(output="keys/demo.txt")
    result = run("serve", "--port", "0", "--demo", ".")
    assert (result.exit_code, "is not a folder" in " ".join(result.stderr.split())) == (2, True)
