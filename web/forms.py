"""What all forms share: mistakes beside their fields, and a submission that counts once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, cast

from flask import Response, flash, g, redirect, request
from flask import session as cookie
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.utils import secure_filename

from fairpolicy.core.errors import InputError, LedgerError, RefusedError
from fairpolicy.core.formatting import capitalised, quoted, sentence
from fairpolicy.core.messages import Setting
from fairpolicy.web.errors import without_path
from fairpolicy.web.sessions import Session, Submission, project

_MOST_REMEMBERED = 200


def sent() -> MultiDict[str, str]:
    """Where a page takes a POST, its address fills in no field: a link must not turn "Reject" into "Approve"."""
    methods = request.url_rule.methods if request.url_rule else None
    return request.form if "POST" in (methods or ()) else request.args


def typed(name: str) -> str:
    return sent().get(name, "").replace("\r\n", "\n").strip()


def given(name: str) -> str | None:
    return typed(name) or None


def sent_reason() -> str:
    """Only that of our own form: another site's comes with no cookie."""
    try:
        return typed("reason") if request.method == "POST" and "name" in cookie else ""
    except RequestEntityTooLarge:
        return ""


def mistakes() -> dict[str, list[str]]:
    """Those of the form that was sent, by field. Those of the form as a whole are under ""."""
    return cast("dict[str, list[str]]", g.setdefault("mistakes", {}))


def add_mistake(field: str, text: str, status: int = 422) -> None:
    mistakes().setdefault(field, []).append(text)
    g.status = status


@contextmanager
def attempt(otherwise: str = "", /, **labels: str) -> Iterator[None]:
    """Turns an InputError into mistakes. `labels` has each field's label, by the name of its argument in `Project`.

    A mistake that names no field goes beside the field `otherwise`. One in a file from `saved` goes beside its field.
    """

    def spelling(setting: Setting) -> str:
        return quoted(labels.get(setting.name, setting.name))

    try:
        yield
    except LedgerError:
        raise
    except InputError as error:
        for problem in error.problems:
            place, folder = (problem.place or "").partition("[")[0], Path(problem.file or "").parent.name
            field = next((each for each in (place, *problem.settings, folder) if each in labels), otherwise)
            shown = without_path(replace(problem, place=None) if place == field else problem, error)
            text = shown.text(spelling) if shown.file or shown.place else capitalised(shown.text(spelling))
            add_mistake(field, sentence(text), 403 if isinstance(error, RefusedError) else 422)


def saved(field: str, folder: str) -> list[Path]:
    """The file that was uploaded in a field, if one was, for a method that takes paths."""
    if not (file := request.files.get(field)):
        return []
    path = Path(folder, field, secure_filename(file.filename or "")[-100:] or field)
    path.parent.mkdir()
    file.save(path)
    return [path]


def done(message: str, url: str) -> ResponseReturnValue:
    """Ends a POST that changed something."""
    flash(message)
    g.led_to = url
    return redirect(url, 303)


def once(view: Callable[..., Any]) -> Callable[..., Any]:
    """A session's POSTs take turns, and one that was carried out leads again to where it led."""

    @wraps(view)
    def guarded(**arguments: Any) -> Any:
        if request.method != "POST":
            return view(**arguments)
        session: Session = g.session
        name, content = request.form.get("form_name", "")[:50], _content()
        with session.posting:
            if earlier := _carried_out(session, name, content):
                flash("That was done already, and is not recorded twice.")
                return redirect(earlier.led_to, 303)
            response = view(**arguments)
            if "led_to" in g:
                session.submissions.pop(name, None)
                session.submissions[name] = Submission(content, g.led_to, _last_event())
                if len(session.submissions) > _MOST_REMEMBERED:
                    del session.submissions[next(iter(session.submissions))]
            return response

    return guarded


def _carried_out(session: Session, name: str, content: str) -> Submission | None:
    same_form = session.submissions.get(name)
    if same_form and same_form.content == content:
        return same_form
    # After Back a browser fetches the form anew, under another name, and fills it in as it was.
    last = next(reversed(session.submissions.values()), None)
    return last if last and last.content == content and last.last_event == _last_event() else None


def _last_event() -> int:
    """A ledger that goes down just after a write must not make that write look undone."""
    try:
        return project().last_event()
    except InputError:
        return -1


def _content() -> str:
    fields = sorted(each for each in request.form.lists() if each[0] not in ("csrf_token", "form_name"))
    files = []
    for name, file in request.files.items(multi=True):
        files.append((name, file_digest(cast("Any", file.stream), "sha256").hexdigest()))
        file.stream.seek(0)
    return sha256(repr((request.full_path, fields, files)).encode()).hexdigest()


def with_status_of_mistakes(response: Response) -> Response:
    if response.status_code == 200 and "status" in g:
        response.status_code = g.status
    return response
