"""The Flask application: its pages, and what guards all of them."""

import secrets
from importlib import import_module
from urllib.parse import urlsplit

from flask import Flask, Response, request, send_file
from flask_wtf.csrf import CSRFProtect
from markupsafe import Markup, escape
from werkzeug.exceptions import SecurityError

from fairpolicy import pages, wording
from fairpolicy.core import VERSION
from fairpolicy.core.escaping import printable
from fairpolicy.core.formatting import capitalised, counted
from fairpolicy.core.time import to_the_minute
from fairpolicy.web import forms, sign_in
from fairpolicy.web.errors import MOST_UPLOAD_BYTES, add_error_pages
from fairpolicy.web.sessions import Sessions

PAGES = {
    "overview": "Overview",
    "models": None,
    "inbox": "Inbox",
    "reviews": None,
    "waivers": None,
    "policies": "Policies",
    "check": "Check",
    "audit": "Audit",
}
"""Each module that has a `blueprint`, with its entry in the navigation if it has one."""

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TIME = Markup("<time>{}</time>")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(url: str, sessions: Sessions) -> Flask:
    """`url` is the address at which people reach it."""
    address, app = urlsplit(url), Flask(__name__)
    is_https = address.scheme == "https"
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        TRUSTED_HOSTS=["127.0.0.1", "localhost", "[::1]"] if address.hostname in LOOPBACK else [address.hostname],
        # A browser shares cookies among the ports of a host.
        SESSION_COOKIE_NAME=f"{'__Host-' * is_https}fairpolicy-{address.port or address.scheme}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=is_https,
        MAX_CONTENT_LENGTH=MOST_UPLOAD_BYTES,
        MAX_FORM_MEMORY_SIZE=MOST_UPLOAD_BYTES,
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.extensions["sessions"] = sessions
    _set_up_templates(app, sessions)

    app.before_request(_require_our_host)
    app.before_request(sign_in.require_session)
    CSRFProtect(app)
    app.after_request(forms.with_status_of_mistakes)
    app.after_request(_with_headers)
    add_error_pages(app)

    app.add_url_rule("/static/page.css", "report_styles", lambda: send_file(pages.STYLE_FILE, "text/css"))
    app.register_blueprint(sign_in.blueprint)
    for name in PAGES:
        app.register_blueprint(import_module(f"fairpolicy.web.{name}").blueprint)
    app.view_functions = {name: forms.once(view) for name, view in app.view_functions.items()}
    return app


def _set_up_templates(app: Flask, sessions: Sessions) -> None:
    app.jinja_options = dict(pages.TEMPLATE_OPTIONS)
    app.jinja_env.filters |= {
        "minute": lambda moment: _TIME.format(to_the_minute(moment)),
        "capitalised": capitalised,
        "counted": counted,
        "day": lambda moment: _TIME.format(to_the_minute(moment)[:10]),
        # Other text has its control characters spelt out, which would spoil the line breaks in a text area.
        "lines": escape,
        "paragraphs": lambda text: Markup("<br>").join(map(printable, text.split("\n"))),
    }
    app.jinja_env.globals |= pages.macros() | {
        "navigation": {name: title for name, title in PAGES.items() if title},
        "demo_roles": list(sessions.demo_roles),
        "wording": wording,
        "lapse_title": pages.lapse_title,
        "mistakes": forms.mistakes,
        "sent": forms.sent,
        "sent_reason": forms.sent_reason,
        "new_form_name": secrets.token_urlsafe,
        "footer": f"fairpolicy {VERSION}. {pages.DISCLAIMER} Times are in UTC.",
    }


def _require_our_host() -> None:
    """Flask would raise this only after the other checks, whose pages need a host to make links."""
    if isinstance(request.routing_exception, SecurityError):
        raise request.routing_exception


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
