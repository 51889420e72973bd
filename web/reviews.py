"""Working the review of a breach or a rollback."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import ReviewDecision
from fairpolicy.web.forms import attempt, done, given, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("reviews", __name__)


@blueprint.route("/reviews/<int:number>", methods=["GET", "POST"])
def review(number: int) -> ResponseReturnValue:
    if request.method == "POST":
        with attempt(reason="Reason", by="Decided by", owner="Owner", due="Due by"):
            return done(_carry_out(number), url_for(".review", number=number))
    item, breaches = project().shown_review(number)
    return render_template(
        "review.html",
        item=item,
        breaches=breaches,
        version=project().shown_version(item.model, item.version) if item.model and item.version else None,
        asked=[each for each in project().requests() if each.action == "review" and number in each.terms["closes"]],
    )


def _carry_out(number: int) -> str:
    if typed("decision") not in ("cleared", "upheld"):
        project().assign_review(number, owner=given("owner"), due=given("due"))
        return f"Review {number} is assigned."
    decision: ReviewDecision = "cleared" if typed("decision") == "cleared" else "upheld"
    (closed,) = project().close_review(number, decision=decision, reason=typed("reason"), by=given("by"))
    if closed.record.kind == kinds.REQUEST:
        return f"Request {closed.record.index} to clear it waits for an approver."
    return f"Review {number} is {decision}."
