"""Alerts reach their receivers, whatever these answer, and no URL shows anywhere."""

import json
import logging
import socket
from pathlib import Path

import pytest
import requests
from decisions import BREACH, configure, lines, records, watch, webhook, write_log
from running import run

SECRET = "T0PSECRET"


@pytest.fixture
def chat(hook, monkeypatch):
    monkeypatch.setenv("CHAT_URL", hook.url)
    configure(alerts={"chat": "$CHAT_URL"})
    write_log(BREACH)
    return hook


def test_with_nothing_configured_it_goes_to_the_terminal_and_the_exit_code():
    write_log("2. 26B 6.")
    result = watch()
    assert result.exit_code == 1
    assert "[FIRING] scorecard 2" in result.stderr
    assert "[RESOLVED] scorecard 2" in result.stderr
    assert watch().exit_code == 0


def test_an_alert_says_what_a_reader_needs(chat):
    watch()
    write_log(f"{BREACH} 6.")
    watch()
    firing, resolved = chat.taken
    assert firing["title"] == "[FIRING] scorecard 2: demographic-parity is in breach for race"
    assert firing["message"] == (
        f"Since 2026-03-02 02:00 UTC. Review {records('incident')[1].index} was opened. The approval rate is 68.0%"
        ' for "B" and 80.0% for "A": a gap of 0.120, which is 0.020 over the limit of 0.10.'
    )
    assert (firing["type"], resolved["type"]) == ("failure", "success")
    assert "to 2026-03-03 10:00 UTC: it has recovered" in resolved["message"]


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_receiver_that_fails_gets_the_alerts_later_and_in_order(chat, status):
    chat.answers = [status, status]
    assert f'has not reached "chat": it answered {status}. It will be tried again.' in watch().stderr
    write_log(f"{BREACH} 6.")
    assert len(watch().status["undelivered"]) == 2
    assert watch().status["undelivered"] == []
    watch()
    assert [each["type"] for each in chat.taken] == ["failure", "success"]


@pytest.mark.parametrize(("pause", "asked"), [("3600", 1), ("Fri, 31 Dec 2100 23:59:59 GMT", 1), ("0", 2), ("soon", 2)])
def test_retry_after_is_heeded(chat, pause, asked):
    chat.answers = [(429, {"Retry-After": pause})]
    watch()
    watch()
    assert chat.asked == asked


@pytest.mark.parametrize("kind", ["alerts", "alertmanagers"])
def test_a_redirect_is_no_delivery(hook, kind):
    configure(**{kind: {"chat": hook.url if kind == "alerts" else hook.url.replace("json:", "http:")}})
    hook.answers = [(302, {"Location": "/sign-in"})]
    write_log(BREACH)
    assert "it answered 302, a redirect" in watch().stderr
    assert (watch().status["undelivered"], bool(hook.taken)) == ([], True)


def test_a_test_alert_says_which_receivers_took_it_and_records_nothing(chat):
    assert (run("monitor", "test-alert").stdout, chat.taken[0]["title"]) == (
        "chat: delivered.\n",
        "[TEST] scorecard: a test alert",
    )
    chat.answers = [403]
    result = run("monitor", "test-alert")
    assert (result.exit_code, result.stdout) == (1, "chat: it answered 403.\n")
    assert not Path(".fairpolicy").exists()
    configure()
    assert "no receiver is named" in run("monitor", "test-alert").stderr


def test_another_4xx_is_not_tried_again_and_stays_in_sight(chat):
    chat.answers = [404]
    assert "it answered 404. It is not sent again." in watch().stderr
    assert watch().status["undelivered"][0]["refused"]
    assert chat.asked == 1


def test_a_receiver_that_is_down_gets_the_alert_later_and_its_url_never_shows(caplog):
    caplog.set_level(logging.INFO)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        place = f"user:{SECRET}@127.0.0.1:{port}/{SECRET}"
        configure(alerts={"chat": f"json://{place}"}, alertmanagers={"am": f"http://{place}"})
        write_log(BREACH)
        results = [watch(), watch(), run("monitor", "status")]
    assert [each.outcome for each in records("delivery")].count("failed") == 2
    with webhook(port) as hook:
        results.append(watch())
    assert len(hook.taken) == 3  # and Alertmanager's reminder
    shown = "".join(each.stdout + each.stderr for each in results) + caplog.text
    assert "could not be reached" in shown
    assert SECRET not in shown
    assert not any(SECRET.encode() in path.read_bytes() for path in Path(".fairpolicy").iterdir())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"alerts": f"json://127.0.0.1/{SECRET}"}, "receivers are written NAME: URL"),
        ({"alerts": {f"json://127.0.0.1/{SECRET}": None}}, "receivers are written NAME: URL"),
        ({"alerts": {"chat": f"nosuch://{SECRET}"}}, 'the URL of the receiver "chat" is not one that Apprise knows'),
        ({"alerts": {"chat": "$NOT_SET"}}, "NOT_SET is not set"),
        ({"alertmanagers": {"am": SECRET}}, "is not http://HOST:PORT"),
    ],
)
def test_a_mistaken_receiver_is_an_error_at_once_and_not_quoted(settings, cause):
    configure(**settings)
    write_log("2.")
    result = watch()
    assert (result.exit_code, cause in result.stderr, SECRET in result.stderr) == (2, True, False)


@pytest.fixture
def posted(monkeypatch):
    """Stands in for the network, for services that have only their own address."""
    bodies = []

    def send(adapter, request, **_):
        bodies.append(json.loads(request.body))
        response = requests.Response()
        response.status_code, response._content, response.request = 200, b"ok", request
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    return bodies


def test_a_groups_name_is_text_in_slack(posted):
    configure(alerts={"chat": "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"})
    write_log([row.replace(",B,", ",<!channel> & co,") for row in lines(BREACH)])
    watch()
    assert "&lt;!channel&gt; &amp; co" in json.dumps(posted)
    assert "<!channel" not in json.dumps(posted)


def test_a_page_is_ended_by_its_resolution(posted):
    configure(alerts={"pager": "pagerduty://integration@key"})
    write_log(f"{BREACH} 6.")
    watch()
    assert [each["event_action"] for each in posted] == ["trigger", "resolve"]
    assert posted[0]["dedup_key"] == posted[1]["dedup_key"]
