"""Searching the ledger, its records and their files, verifying it, and exporting it."""

import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from flask import Blueprint, Response, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from fairpolicy.schemas.records import kinds
from fairpolicy.web.forms import attempt, given, saved, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("audit", __name__)

_PERIOD = {"since": "From", "until": "To"}
# Whoever holds the ledger's key can archive any page. In a sandbox it runs no script, and is not of our origin.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


@blueprint.get("/audit")
def index() -> str:
    found, before, values = None, request.args.get("before", type=int), project().search_choices()
    # Hourly ticks would push everything else off the page.
    events = [each for each in values["kind"] if each not in kinds.ROUTINE_KINDS]
    with attempt("since", **_PERIOD):
        found = project().record_lines(
            model=request.args.get("model") or None,
            version=given("version"),
            kind={"": events, "any": None}.get(typed("kind"), [typed("kind")]),
            outcome=given("outcome"),
            since=given("since"),
            until=given("until"),
            holding=given("holding"),
            before=None if before is None else max(0, min(before, 2**53)),
        )
    return render_template("audit.html", found=found, values=values)


@blueprint.get("/records/<int:number>")
def record(number: int) -> str:
    line = project().record_line(number)
    is_verdict = line.record.kind == kinds.VERDICT and not line.record.void
    return render_template("record.html", line=line, verdict=project().shown_verdict(number) if is_verdict else None)


@blueprint.get("/records/<int:number>/download")
def download(number: int) -> Response:
    """One of the record's files or, with no name, the record itself."""
    name = request.args.get("name")
    content = (
        project().record_file(number, name) if name else project().record(number).model_dump_json(indent=2).encode()
    )
    saved_as = secure_filename(name or "") or f"record-{number}{'' if name else '.json'}"
    return send_file(BytesIO(content), "application/octet-stream", as_attachment=True, download_name=saved_as)


@blueprint.get("/records/<int:number>/report")
def report(number: int) -> Response:
    """The page that a record archives or, for a verdict, the release report on its evidence."""
    found = project().record(number)
    pages = [name for name in found.files if name.endswith(".html") and found.kind in (kinds.REPORT, kinds.DASHBOARD)]
    if found.kind != kinds.VERDICT and not pages:
        abort(404)
    content = project().record_file(number, pages[0]) if pages else project().release_page(number)
    return Response(content, mimetype="text/html", headers={"Content-Security-Policy": _SANDBOX})


@blueprint.route("/audit/verify", methods=["GET", "POST"])
def verify() -> str:
    verification = None
    if request.method == "POST":
        with TemporaryDirectory() as folder, attempt(key="The public key", checkpoint="An earlier checkpoint"):
            verification = project().verify(keys=saved("key", folder), checkpoints=saved("checkpoint", folder))
    return render_template("verify.html", verification=verification, key=project().public_key().key)


@blueprint.get("/audit/export")
def export() -> ResponseReturnValue:
    if "download" in request.args:
        with TemporaryDirectory() as folder, attempt("since", **_PERIOD):
            scope = {"model": request.args.get("model") or None, "since": given("since"), "until": given("until")}
            path = project().export(Path(folder, "audit.zip"), **scope).path
            # This file has no name, and is gone once the response has closed it.
            sent = TemporaryFile()  # noqa: SIM115
            with path.open("rb") as written:
                shutil.copyfileobj(written, sent)
            sent.seek(0)
            return send_file(sent, "application/zip", as_attachment=True, download_name=path.name)
    return render_template("export.html", models=project().recorded_values("model"), key=project().public_key().key)
