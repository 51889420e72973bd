"""What guards every page: on all routes, and in the real command under its real server."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from subprocess import PIPE, Popen
from types import SimpleNamespace

import requests
from consoles import URL, Browser, signed_in
from pages import decision_log, watch
from providers import MODELLER, OFFICER, READER, answer, console_for, running_provider, sign_in, start_team_with_console
from releases import MODEL
from running import FAIRPOLICY
from teams import act_as, ask_to_promote, person

from fairpolicy import Project
from fairpolicy.web.app import create_app
from fairpolicy.web.errors import MOST_UPLOAD_BYTES
from fairpolicy.web.sessions import IDLE_SECONDS, MOST_SECONDS, Sessions

PUBLIC = {"static", "report_styles", "sign_in.by_link", "openid.start", "openid.finish"}
RECORD_NOTHING = {"sign_in.sign_out", "sign_in.change_demo_role", "audit.verify"}
POLICY = b"policy: ours\nextends: credit-fairness\n"
CHANGE, LIMIT = "/policies/change?name=credit-fairness", {"rules/four-fifths/at_least": "0.85"}


def test_every_route_refuses_a_visitor_and_every_write_a_reader_and_a_missing_token(monkeypatch):
    start_team_with_console()
    promotion = ask_to_promote(monkeypatch)
    watch(decision_log("2026-07-01", 8, drift=range(3, 5)))
    with running_provider() as provider:
        app = console_for(provider)
        officer, modeller, reader = (sign_in(app, each) for each in (OFFICER, MODELLER, READER))

    new_waiver = f"/waivers/new?model={MODEL}&version=1"
    terms = {"rule": "four-fifths", "attribute": "race", "worst": "0.7", "reason": "A new version is being trained."}
    terms["expires"] = f"{datetime.now(UTC) + timedelta(days=9):%Y-%m-%d}"
    asked, size = officer.send(new_waiver, **terms), person("admin").acting
    before = size().ledger_records
    own = officer.send(asked, decision="approve")
    assert (own.status, "second person" in own.text, size().ledger_records) == (403, True, before)
    person("approver").approve(int(asked.path.rpartition("/")[2]))

    draft, review = modeller.send(CHANGE, **LIMIT).path, f"/reviews/{Project().reviews()[0].review}"
    reason = {"reason": "It was looked into."}
    writes = [
        (f"/requests/{promotion}", {"decision": "approve"}),
        (f"/requests/{promotion}", {"decision": "reject", **reason}),
        (review, {"owner": OFFICER}),
        (review, {"decision": "cleared", **reason}),
        (review, {"decision": "upheld", **reason}),
        (new_waiver, terms | {"attribute": "sex"}),
        (f"/waivers/{Project().waivers()[0].record}", reason),
        ("/check", {"bundle": Path("evidence.json").read_bytes(), "record": "yes"}),
        ("/policies", {"file": POLICY}),
        (CHANGE, {"rules/four-fifths/at_least": "0.9"}),
        (draft, {"upload": "", "file": POLICY}),
        (draft, {"discard": ""}),
        (draft, {"renew": "0"}),
        (draft, {"submit": ""}),
    ]
    before, routes = size().ledger_records, list(app.url_map.iter_rules())
    posted = {app.url_map.bind("").match(path.partition("?")[0], "POST")[0] for path, _ in writes}
    assert posted == {each.endpoint for each in routes if "POST" in each.methods} - RECORD_NOTHING

    for route in routes:
        path = re.sub("<.*?>", "1", route.rule)
        for method in route.methods if route.endpoint not in PUBLIC else ():
            assert app.test_client().open(path, method=method).status_code == 401, (method, path)
        if "POST" in route.methods:
            for token in ({}, {"csrf_token": modeller.open("/check").fields["csrf_token"]}):
                response = officer.client.post(path, data=token)
                assert (response.status_code, "not of your session" in response.text) == (400, True), path

    for path, typed in writes:
        files = {name: (BytesIO(it), "upload") for name, it in typed.items() if isinstance(it, bytes)}
        # The fields are those that an approver is shown, so that no hidden button does the refusing.
        token = reader.open("/check").fields["csrf_token"]
        page = reader.send(officer.open(path), **typed | files, csrf_token=token)
        assert (page.status, "has the role reader" in page.text) == (403, True), (path, list(typed), page.text[:900])
    assert size().ledger_records == before
    assert reader.send("/check", "/demo-role", role="approver").status == 404


def test_a_form_outlives_its_session_and_a_restart():
    browser, title = signed_in(), 'Ours, "as agreed" <in March> & after'
    form = browser.open(CHANGE)
    browser.app.extensions["sessions"]._open.clear()
    kept = browser.send(browser.send(form, **LIMIT, title=title, save=""))
    assert (kept.status, title in kept.text) == (401, True)

    browser = signed_in()
    asked = browser.send(kept)
    assert ("Send it as" in asked.text, Project().drafts()) == (True, [])
    assert f'href="{CHANGE}" target="_blank">/policies/change<' in asked.source
    assert "The draft is saved" in browser.send(asked).text
    policy = Project().preview_draft(Project().drafts()[0].draft).policy
    assert (policy.title, policy.rules[0].at_least) == (title, 0.85)


def test_a_form_from_elsewhere_is_not_offered_a_token():
    browser = signed_in()
    for client in (browser, Browser(browser.app)):
        for site in ("same-site", "cross-site", "none"):
            page = client.send(browser.open(CHANGE), site=site, csrf_token="", title="Not of our making")
            assert (page.status in (400, 401), "Not of our making" in page.source) == (True, False)


def test_sessions_and_links_expire():
    now = [0]
    sessions = Sessions({}, lambda: now[0])
    app = create_app(URL, sessions)
    idle, busy, late = (Browser(app) for _ in range(3))
    unused = sessions.new_link(Project)
    for each in (idle, busy):
        assert each.open(sessions.new_link(Project)).status == 200
    for now[0] in range(IDLE_SECONDS, MOST_SECONDS + 1, IDLE_SECONDS):
        assert busy.open("/check").status == 200
        if now[0] == 2 * IDLE_SECONDS:
            assert idle.open("/check").status == 401
    now[0] += 1
    assert busy.open("/check").status == late.open(unused).status == 401


def test_signing_out_works_while_the_ledger_is_down():
    Project().adopt_policies()
    browser = signed_in()
    page = browser.open("/")
    Path(".fairpolicy").rename("away")
    assert "You have signed out" in browser.send(page, "/sign-out").text
    Path("away").rename(".fairpolicy")
    assert browser.open("/").status == 401


@contextmanager
def serving(*options):
    """Gives its `url`, a way to read its `link`, and afterwards the `rest` of what it wrote."""
    with Popen([FAIRPOLICY, "serve", *options], stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            server = SimpleNamespace(url=re.search(r"http://[\d.]+:\d+", process.stdout.readline())[0])
            server.link = lambda: next(line for line in process.stdout if "/sign-in" in line).strip()
            yield server
        finally:
            process.terminate()
        server.rest = process.stdout.read() + process.stderr.read()


def fields_of(response):
    return dict(re.findall(r'name="(csrf_token|form_name)" value="([^"]*)"', response.text))


def test_the_command_under_its_real_server():
    Project().adopt_policies()
    with serving("--port", "0") as server, requests.Session() as browser:
        url, link = server.url, server.link()
        assert browser.get(link, headers={"Host": "other.example"}).status_code == 400
        assert browser.get(url).status_code == 401
        assert browser.get(link).status_code == 200
        assert requests.get(link).status_code == 401
        assert browser.get(url, headers={"Host": "other.example"}).status_code == 400

        for response in (browser.get(url), browser.get(f"{url}/nothing"), requests.get(url)):
            policy = response.headers["Content-Security-Policy"]
            assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
            assert response.headers["Cache-Control"] == "no-store"
        styles = re.findall(r'href="([^"]+\.css)', browser.get(url).text)
        assert {requests.get(url + each).headers["Content-Type"] for each in styles} == {"text/css; charset=utf-8"}

        form = fields_of(browser.get(f"{url}/policies"))

        def upload(content=POLICY):
            files = {"file": ("ours.yaml", content)}
            return requests.post(f"{url}/policies", data=form, files=files, cookies=browser.cookies)

        assert upload(b"#" * MOST_UPLOAD_BYTES).status_code == 413
        Path(".fairpolicy").rename("away")
        for response in (browser.get(url), upload()):
            assert (response.status_code, "The ledger cannot be used" in response.text) == (503, True)
        Path("away").rename(".fairpolicy")
        before = Project().acting().ledger_records
        with ThreadPoolExecutor() as pool:
            sent = list(pool.map(upload, [POLICY] * 4))
        assert {(each.status_code, each.url) for each in sent} == {(200, sent[0].url)}
        assert (len(Project().drafts()), Project().acting().ledger_records) == (1, before + 1)
    assert server.rest == ""


def test_the_command_signs_a_team_in_and_logs_no_code_or_secret(monkeypatch):
    start_team_with_console()
    act_as(monkeypatch, "console")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running_provider(f"http://127.0.0.1:{port}") as provider, requests.Session() as browser:
        monkeypatch.setenv("FAIRPOLICY_CLIENT_SECRET", provider.client_secret)
        with serving("--port", str(port), "--issuer", provider.issuer, "--client-id", provider.client_id) as server:
            back = answer(browser.get(f"{server.url}/openid/start", allow_redirects=False).headers["Location"], OFFICER)
            assert requests.get(back).status_code == 401
            page = browser.get(back)
            assert (page.status_code, OFFICER in page.text) == (200, True)
    assert server.rest.count("\n") == 1
    assert "mismatching_state" in server.rest
    for secret in (provider.client_secret, *re.findall("=([^&]+)", back), "/sign-in"):
        assert secret not in server.rest
