"""A model's life, and each of its versions. Names go in the query, since they may hold any character."""

from flask import Blueprint, render_template, request

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.formatting import quoted
from fairpolicy.schemas.records import kinds
from fairpolicy.web.forms import attempt, given, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("models", __name__)

_EVENTS = (
    *(kinds.REGISTRATION, kinds.VERDICT, kinds.PROMOTION, kinds.ROLLBACK, kinds.INCIDENT, kinds.LAPSE),
    *(kinds.REVIEW, kinds.WAIVER, kinds.WAIVER_REVOKED),
)
_PAGES = (kinds.REPORT, kinds.DASHBOARD)
_MOST_EVENTS = 15


@blueprint.get("/model")
def model() -> str:
    name = request.args.get("model", "")
    shown, live = project().shown_model(name, given("quarter")), None
    is_registered = bool(project().records(model=name, kind=kinds.REGISTRATION, last=1))
    if typed("at") and is_registered:
        with attempt("at", at="Date"):
            live = project().live_at(name, typed("at")).live
    return render_template(
        "model.html",
        shown=shown,
        versions=project().versions(name) if is_registered else [],
        events=project().record_lines(model=name, kind=_EVENTS, most=_MOST_EVENTS),
        reports=project().record_lines(model=name, kind=_PAGES, most=_MOST_EVENTS),
        live=live,
    )


@blueprint.get("/version")
def version() -> str:
    model, version = request.args.get("model", ""), request.args.get("version", "")
    shown = project().shown_version(model, version)
    if shown.standing.dossier.registration is None:
        raise NotFoundError(f"version {quoted(version)} of {quoted(model)} is not registered")
    return render_template(
        "version.html",
        shown=shown,
        events=project().record_lines(model=model, version=version, kind=_EVENTS + _PAGES, most=_MOST_EVENTS),
    )
