"""Requesting a waiver, and revoking one."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairpolicy.schemas.records.waiver import WAIVABLE_CAUSES
from fairpolicy.web.forms import add_mistake, attempt, done, given, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("waivers", __name__)

_LABELS = {
    "rule": "Rule",
    "attribute": "Attribute",
    "worst": "Worst value covered",
    "causes": "Inconclusive results covered",
    "expires": "Last day",
    "approver": "Approver",
    "reason": "Reason",
}


@blueprint.get("/waivers")
def choose() -> str:
    return render_template("waiver_choose.html", versions=project().waivable_versions())


@blueprint.route("/waivers/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    model, version = request.args.get("model", ""), request.args.get("version", "")
    if (model, version) not in project().waivable_versions():
        abort(404)
    if request.method == "POST" and not typed("expires"):
        add_mistake("expires", "Give the last day on which it counts.")
    elif request.method == "POST":
        with attempt(**_LABELS):
            return _grant(model, version)
    return render_template(
        "waiver_new.html",
        shown=project().shown_version(model, version),
        rules=project().waivable_rules(model),
        causes=WAIVABLE_CAUSES,
        labels=_LABELS,
    )


def _grant(model: str, version: str) -> ResponseReturnValue:
    waiver = project().grant_waiver(
        model,
        version,
        rule=typed("rule"),
        attribute=given("attribute"),
        worst=given("worst"),
        causes=request.form.getlist("causes") or None,
        expires=typed("expires"),
        approver=given("approver"),
        reason=typed("reason"),
    )
    if waiver.state == "waiting":
        return done("Your request waits for an approver.", url_for("inbox.decide", number=waiver.record))
    return done("The waiver is in force.", url_for(".waiver", number=waiver.record))


@blueprint.route("/waivers/<int:number>", methods=["GET", "POST"])
def waiver(number: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt(reason="Reason"):
            project().revoke_waiver(number, reason=typed("reason"))
            return done(f"Waiver {number} is revoked.", url_for(".waiver", number=number))
    found = [each for each in project().waivers(project().record(number).model) if each.record == number]
    return render_template("waiver.html", waiver=found[0] if found else abort(404))
