"""Uploading an evidence bundle, and its verdict."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fairpolicy.web.errors import MOST_UPLOAD_BYTES
from fairpolicy.web.forms import add_mistake, attempt, done, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("check", __name__)


@blueprint.route("/check", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    file, shown = request.files.get("bundle"), None
    if request.method == "POST" and not file:
        add_mistake("bundle", "Choose the file of an evidence bundle.")
    elif file:
        with attempt("bundle", bundle="Evidence bundle"):
            evidence = project().parse_bundle(file.read(), file.filename or "")
            verdict = project().check(evidence, record=bool(typed("record")))
            if verdict.record is not None:
                return done("The verdict is recorded.", url_for("audit.record", number=verdict.record))
            shown = project().shown_verdict(evidence)
    return render_template("check.html", shown=shown, most_bytes=MOST_UPLOAD_BYTES)
