"""A real OpenID provider on loopback, and a team whose people sign in at it."""

from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from unittest.mock import patch

import requests
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from consoles import URL, Browser
from joserfc.jwk import KeySet
from oidc_provider_mock import run_server_in_thread
from oidc_provider_mock._app import OpenIDCode, storage
from teams import enrol, person, start_team

from fairpolicy import Project
from fairpolicy.web.openid import Provider
from fairpolicy.web.server import team_console

PEOPLE = {"Chief Risk Officer": "approver", "Head of Modelling": "modeller", "Internal Audit": "reader"}
OFFICER, MODELLER, READER = PEOPLE
FALSE_CLAIMS = {}
"""What a test puts here goes into each ID token."""


def address(name):
    return f"{name.lower().replace(' ', '.')}@bank.example"


def start_team_with_console():
    """PEOPLE have a sign-in name and no key."""
    start_team("modeller")
    enrol("console", "console")
    for name, role in PEOPLE.items():
        person("admin").add_person(name, role=role, sign_in=address(name))
    for each in Project().requests():
        person("approver").approve(each.request)


@contextmanager
def _fitted_to_authlib():
    """The provider's last release for Python 3.11 is written for an older Authlib. Only providers use these classes."""
    moved = {name: property(attrgetter(f"payload.{name}")) for name in ("redirect_uri", "data")}

    def claims(grant, client):
        return {"iss": grant.get_jwt_config(None)["iss"], **FALSE_CLAIMS}

    def keys(*_):
        return KeySet.import_key_set({"keys": [storage.jwk.as_dict(is_private=True)]})

    with (
        patch.multiple(FlaskOAuth2Request, create=True, **moved),
        patch.object(OpenIDCode, "get_client_claims", claims),
        patch.object(AuthorizationServer, "resolve_jwks", keys),
    ):
        yield


@contextmanager
def running_provider(url=URL):
    """It answers only the client that is registered for a console at `url`, and only with that client's secret."""
    with (
        _fitted_to_authlib(),
        run_server_in_thread(require_client_registration=True, require_nonce=True) as server,
    ):
        issuer = f"http://localhost:{server.server_port}"
        wanted = {"redirect_uris": [f"{url}/openid/callback"]}
        client = requests.post(f"{issuer}/oauth2/clients", json=wanted, timeout=20).json()
        yield Provider(issuer, client["client_id"], client["client_secret"], "email")


def console_for(provider, url=URL):
    app = team_console(url, provider, partial(Project, person_key="console.pem")).app
    app.config.update(TESTING=True, PREFERRED_URL_SCHEME=url.partition(":")[0])
    return app


def answer(location, name, **claims):
    """Signs in at the provider's page. Gives the address to which that sends the browser back."""
    claims = {"email": address(name), "email_verified": True} | claims
    issuer = location.partition("/oauth2/")[0]
    requests.put(f"{issuer}/users/someone", json=claims, timeout=20).raise_for_status()
    return requests.post(location, data={"sub": "someone"}, allow_redirects=False, timeout=20).headers["Location"]


def callback(browser, name, start="/openid/start", **claims):
    return answer(browser.client.get(start).location, name, **claims)


def sign_in(app, name):
    browser = Browser(app)
    assert browser.client.get(callback(browser, name)).status_code == 302
    return browser
