"""Signing in by OpenID Connect: the code flow, with PKCE. Authlib checks the state, the nonce and the ID token."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from joserfc.errors import JoseError
from requests import RequestException

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.formatting import capitalised, quoted, sentence
from fairpolicy.project import Project
from fairpolicy.web.sessions import sessions
from fairpolicy.web.sign_in import signed_out

CALLBACK = "/openid/callback"
_UNREACHABLE = "The sign-in service does not answer as it should. Try again in a moment."


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    claim: str
    """The one in the ID token that holds a person's sign-in name."""


def add_openid(app: Flask, provider: Provider, url: str, project_for: Callable[[str], Project]) -> None:
    """`project_for` gives a project in which the console's key acts for a sign-in name."""
    client = OAuth(app).register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "default_timeout": 20},
    )
    blueprint = Blueprint("openid", __name__)

    @blueprint.get("/openid/start")
    def start() -> ResponseReturnValue:
        session["next"] = request.args.get("next", "")[:500]
        try:
            response: ResponseReturnValue = client.authorize_redirect(url + CALLBACK)
        except RequestException as error:
            return _failed(type(error).__name__, _UNREACHABLE, 502)
        return response

    @blueprint.get(CALLBACK)
    def finish() -> ResponseReturnValue:
        try:
            claims = client.authorize_access_token().get("userinfo") or {}
        except RequestException as error:
            return _failed(type(error).__name__, _UNREACHABLE, 502)
        except (AuthlibBaseError, JoseError) as error:
            return _failed(str(error.error), "The sign-in was not completed, or could not be confirmed.", 401)
        name, wanted = claims.get(provider.claim), session.get("next", "")
        if not isinstance(name, str) or not name:
            return signed_out(f"The sign-in service did not give your {quoted(provider.claim)}.", 403)
        # Many providers let people type any address into their profile.
        if provider.claim == "email" and claims.get("email_verified") not in (True, "true"):
            return signed_out("The sign-in service does not say that your e-mail address is verified.", 403)
        project = project_for(name)
        # This comes first, so that a ledger that has gone is said to be down, and not to lack this person.
        project.retention()
        enrolled = {each.sign_in for each in project.people().people}
        # Names are compared with their case folded, which also turns a few other letters into plain ones.
        if name not in enrolled and any(not each.isascii() and each.casefold().isascii() for each in name):
            return signed_out("Your sign-in name can be taken for another. An admin can enrol it exactly.", 403)
        try:
            sessions().start(partial(project_for, name), project.acting())
        except RefusedError as error:
            return signed_out(f"{capitalised(sentence(error.problems[0].cause))} An admin can enrol you.", 403)
        # With our own address in front, it can lead nowhere else.
        return redirect(
            url + (wanted if wanted.startswith("/") and wanted.isprintable() else url_for("overview.index"))
        )

    app.register_blueprint(blueprint)


def _failed(cause: str, message: str, status: int) -> ResponseReturnValue:
    """The operator is told only the kind of failure, since its description can quote a code or a token."""
    current_app.logger.warning("A sign-in failed: %r", cause[:60])
    return signed_out(message, status)
