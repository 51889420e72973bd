"""What waits for a person."""

from flask import Blueprint, render_template

from fairpolicy.web.sessions import project
from fairpolicy.wording import requests as wording

blueprint = Blueprint("inbox", __name__)


@blueprint.get("/inbox")
def index() -> str:
    return render_template("inbox.html", requests=project().requests(), headline=wording.headline)
