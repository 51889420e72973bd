"""Every model, with what needs attention first."""

from flask import Blueprint, render_template

from fairpolicy.web.sessions import project

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def index() -> str:
    return render_template("overview.html", status=project().status())
