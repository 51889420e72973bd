"""Signing in by a link, signing out, and the check that comes before every page."""

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairpolicy.core.errors import RefusedError
from fairpolicy.web.sessions import sessions
from fairpolicy.web.unsent import unsent_fields

blueprint = Blueprint("sign_in", __name__)

OPEN_TO_VISITORS = frozenset({"static", "report_styles", "sign_in.by_link", "openid.start", "openid.finish"})


def require_session() -> ResponseReturnValue | None:
    """The ledger is asked each time, so a session ends as soon as its person is removed."""
    if request.endpoint in OPEN_TO_VISITORS:
        return None
    found = sessions().current()
    if found is None:
        return signed_out()
    if request.endpoint == "sign_in.sign_out":
        # Leaving must work while the ledger is down.
        g.session = found
        return None
    project = found.make_project()
    if found.person.ledger_records:
        # A ledger that has gone is down. It is not a new one, in which anybody may do anything.
        project.retention()
    try:
        person = project.acting()
    except RefusedError:
        person = None
    if person is None or (found.person.role and person[:3] != found.person[:3]):
        sessions().end()
        return signed_out("Your session has ended, because you are no longer enrolled as you were.")
    found.person = person
    g.session, g.project, g.acting = found, project, person
    return None


def signed_out(message: str = "", status: int = 401) -> ResponseReturnValue:
    wanted = request.full_path if request.method == "GET" and request.endpoint not in OPEN_TO_VISITORS else None
    start = url_for("openid.start", next=wanted) if "openid" in current_app.blueprints else None
    return render_template("signed_out.html", message=message, start=start, unsent=unsent_fields()), status


@blueprint.get("/sign-in")
def by_link() -> ResponseReturnValue:
    if sessions().start_by_link(request.args.get("token", "")):
        return redirect(url_for("overview.index"), 303)
    if sessions().current() and not sessions().demo_roles:
        return redirect(url_for("overview.index"), 303)
    return signed_out("This link has been used, or is too old.")


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sessions().end()
    return signed_out("You have signed out.", 200)


@blueprint.post("/demo-role")
def change_demo_role() -> ResponseReturnValue:
    """One browser has one session, and a newcomer plays every part."""
    make_project = sessions().demo_roles.get(request.form.get("role", "")) or abort(404)
    sessions().start(make_project, make_project().acting())
    return redirect(url_for("inbox.index"), 303)
