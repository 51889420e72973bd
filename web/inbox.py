"""What waits for a person, and deciding a request."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairpolicy.schemas.records import kinds
from fairpolicy.web.forms import attempt, done, given, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("inbox", __name__)

_MOST_DECIDED = 10


@blueprint.get("/inbox")
def index() -> str:
    return render_template(
        "inbox.html",
        requests=project().requests(),
        reviews=project().reviews(),
        waivers=[each for each in project().waivers() if each.state == "in force"],
        decided=project().record_lines(kind=(kinds.APPROVAL, kinds.REVIEW, kinds.WAIVER_REVOKED), most=_MOST_DECIDED),
    )


@blueprint.route("/requests/<int:number>", methods=["GET", "POST"])
def decide(number: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt(reason="Reason"):
            if typed("decision") == "approve":
                item = project().approve_as_shown(number, typed("seal"), reason=given("reason"))
            else:
                item = project().reject(number, reason=typed("reason"))
            return done(f"Request {number} is {item.state}.", url_for(".decide", number=number))
    shown = project().shown_request(number)
    return render_template("request.html", shown=shown, item=shown.item)
