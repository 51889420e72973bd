"""The policies in force, and drafts that would change them."""

from io import BytesIO

from flask import Blueprint, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from fairpolicy.core.errors import InputError, Problem
from fairpolicy.schemas.results.drafts import PolicyDraft
from fairpolicy.web import policy_form
from fairpolicy.web.forms import attempt, done, mistakes, typed
from fairpolicy.web.sessions import project

blueprint = Blueprint("policies", __name__)
blueprint.context_processor(lambda: {"field_name": policy_form.field_name})


@blueprint.route("/policies", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    model = request.args.get("model") or None
    if request.method == "POST" and (saved := _upload(None, model)):
        return _saved(saved)
    return render_template(
        "policies.html",
        model=model,
        in_force=project().policies_in_force(model),
        adoptions=project().adoptions(),
        drafts=project().drafts(),
    )


@blueprint.get("/policies/records/<int:number>")
def record(number: int) -> str:
    """The exact rules of an adoption, or of a request for one."""
    return render_template("policy_record.html", number=number, found=project().policies_in_force(record=number))


@blueprint.route("/policies/change", methods=["GET", "POST"])
def change() -> ResponseReturnValue:
    """The form, for a policy in force or for a draft. Looking at what would change records nothing."""
    number, model = request.args.get("draft", type=int), request.args.get("model") or None
    start = request.args.get("name", "") if number is None else number
    revision, preview = request.form.get("revision", type=int), None
    base = project().preview_draft(start, model=model, revision=revision)
    if base.policy is None:
        raise InputError(Problem(each.cause) for each in base.mistakes)
    values = policy_form.values_of(base)
    if request.method == "POST":
        changes, add, is_a_look = policy_form.typed_changes(), policy_form.typed_rule(), "look" in request.form
        with attempt():
            tried = project().preview_draft(
                start, changes=changes, add=add, model=model, revision=revision, impact=is_a_look
            )
            policy_form.show_mistakes(tried.mistakes, values)
            if is_a_look and not mistakes():
                preview = tried
            elif not mistakes():
                follows = request.form.get("follows", type=int)
                return _saved(
                    project().save_draft(
                        start, changes=changes, add=add, model=model, revision=revision, follows=follows
                    )
                )
    return render_template(
        "policy_change.html",
        draft=base,
        preview=preview,
        impact=preview and project().shown_impact(preview),
        values=values,
        shown=policy_form.hidden(values),
        settings=policy_form.SETTINGS,
    )


@blueprint.route("/policies/drafts/<int:number>", methods=["GET", "POST"])
def draft(number: int) -> ResponseReturnValue:
    if request.method == "POST" and (response := _act_on(number)):
        return response
    found = project().preview_draft(number, impact=True)
    impact = project().shown_impact(found)
    return render_template("policy_draft.html", draft=found, impact=impact, adoptions=project().adoptions())


def _act_on(number: int) -> ResponseReturnValue | None:
    revision, here = request.form.get("revision", type=int), url_for(".draft", number=number)
    if "upload" in request.form:
        saved = _upload(number, None)
        return _saved(saved) if saved else None
    with attempt(starts="In force from", reason="Reason"):
        if "discard" in request.form:
            project().discard_draft(number, revision=revision)
            return done(f"Draft {number} is discarded.", url_for(".index"))
        if "renew" in request.form:
            project().save_draft(number, revision=revision, follows=request.form.get("renew", type=int))
            return done("The draft is renewed, and can be submitted.", here)
        starts, reason = typed("starts") or None, typed("reason") or None
        found = project().submit_draft(number, starts=starts, reason=reason, revision=revision)
        is_waiting = found.state == "waiting"
        return done("It is submitted, and waits for an approver." if is_waiting else "It is adopted.", here)
    return None


@blueprint.get("/policies/download")
def download() -> ResponseReturnValue:
    """A draft's file, or that of a policy in force. `step` counts along the files that it extends."""
    number, step = request.args.get("draft", type=int), request.args.get("step", 0, type=int)
    start = request.args.get("name", "") if number is None else number
    files = project().preview_draft(start, model=request.args.get("model") or None).files
    file = files[step] if 0 <= step < len(files) else abort(404)
    return send_file(BytesIO(file.text.encode()), "application/yaml", as_attachment=True, download_name=file.name)


def _upload(number: int | None, model: str | None) -> PolicyDraft | None:
    file = request.files.get("file")
    given = (file.filename or "", file.read()) if file else ("", b"")
    with attempt("file"):
        return project().save_draft(number, file=given, model=model, revision=request.form.get("revision", type=int))
    return None


def _saved(saved: PolicyDraft) -> ResponseReturnValue:
    return done("The draft is saved. Nothing is in force until it is adopted.", url_for(".draft", number=saved.draft))
