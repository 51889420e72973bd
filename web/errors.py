"""The pages that say what went wrong, and what to do."""

from dataclasses import replace
from pathlib import PurePath

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, SecurityError

from fairpolicy.core.errors import InputError, LedgerError, NotFoundError, Problem, RefusedError
from fairpolicy.core.files import MEGABYTE
from fairpolicy.core.formatting import capitalised, sentence
from fairpolicy.web.unsent import unsent_fields

MOST_UPLOAD_BYTES = 20 * MEGABYTE

_WORDS = {
    404: ("There is no such page", "Check the address, or start from the overview."),
    413: ("That is too large", f"Nothing was kept. An upload has at most {MOST_UPLOAD_BYTES // MEGABYTE} MB."),
    500: ("Something went wrong", "This is a fault in fairpolicy. Whoever runs the console finds it in its output."),
}


def add_error_pages(app: Flask) -> None:
    app.register_error_handler(InputError, _unusable)
    app.register_error_handler(HTTPException, _refused)


def _page(status: int, title: str, *texts: str) -> ResponseReturnValue:
    return render_template("error.html", title=title, texts=texts), status


def without_path(problem: Problem, error: InputError) -> Problem:
    """A cause such as "is empty" needs its file's name for a subject. Where the server keeps it is nobody's concern."""
    is_of_ledger = isinstance(error, LedgerError | NotFoundError)
    return replace(problem, file=PurePath(problem.file).name if problem.file and not is_of_ledger else None)


def _unusable(error: InputError) -> ResponseReturnValue:
    problems = [without_path(each, error) for each in error.problems]
    causes = [sentence(str(each) if each.file else capitalised(str(each))) for each in problems]
    if error.code == "no-ledger" and "acting" in g:
        return render_template("no_ledger.html")
    if isinstance(error, LedgerError):
        again = "send the form again, as you typed it" if request.method == "POST" else "try again"
        # The cause can name the database's host, which is nothing for a visitor.
        shown = causes if "session" in g else []
        return _page(503, "The ledger cannot be used just now", f"Reload this page to {again}.", *shown)
    if isinstance(error, NotFoundError):
        return _page(404, "That is not in the ledger", *causes)
    return _page(403 if isinstance(error, RefusedError) else 422, "That cannot be done", *causes)


def _refused(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, SecurityError):
        return "The console does not answer under this host name.", 400, {"Content-Type": "text/plain"}
    if isinstance(error, CSRFError):
        if unsent := unsent_fields():
            return render_template("unsent.html", unsent=unsent), 400
        return _page(400, "This form is not of your session", "Nothing was recorded. Open its page again.")
    status = error.code or 500
    return _page(status, *_WORDS.get(status, (error.name, error.description or "")))
