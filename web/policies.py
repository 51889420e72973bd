"""The policies in force."""

from flask import Blueprint, render_template

from fairpolicy.web.sessions import project

blueprint = Blueprint("policies", __name__)


@blueprint.get("/policies")
def index() -> str:
    return render_template("policies.html", policies=project().policies())
