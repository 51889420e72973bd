"""A form whose session has ended. The page that says so carries its fields, so the server keeps nothing."""

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge


def unsent_fields() -> list[tuple[str, str]]:
    """Only of a form on one of our own pages, as the browser vouches: these go on to get a valid token."""
    is_ours = request.headers.get("Sec-Fetch-Site") == "same-origin"
    if request.method != "POST" or not is_ours or request.blueprint == "sign_in":
        return []
    try:
        return [each for each in request.form.items(multi=True) if each[0] not in ("csrf_token", "form_name")]
    except RequestEntityTooLarge:
        return []
