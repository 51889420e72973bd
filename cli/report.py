"""`fairpolicy report`: the pages that people read."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.terminal import new_app, say
from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
from fairpolicy.schemas.configuration import FILE_NAME, load_configuration
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.files import refuse_overwriting

if TYPE_CHECKING:
    from fairpolicy.reports.blocks import Page
    from fairpolicy.reports.subject import Subject
    from fairpolicy.schemas.policy import Policy
    from fairpolicy.schemas.prose import ProseKind

app = new_app("Write a release report, a model card, a datasheet or a quarterly dashboard.")

Format = Literal["html", "markdown"]
_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}
Bundle = Annotated[Path, typer.Argument(metavar="EVIDENCE", help="The version's evidence bundle.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: the page's name, in this folder.")
]
FormatOption = Annotated[Format | None, typer.Option("--format", help="Default: by the ending of FILE.")]
Draft = Annotated[
    Path | None, typer.Option("--text", metavar="FILE", help="Show this prose file, not the one that is attached.")
]
NoRecord = Annotated[bool, typer.Option("--no-record", help="Leave the page out of the ledger.")]


def _policies(named: list[str] | None, config: Path | None) -> "list[Policy]":
    return load_policies(named or load_configuration(config).policies or DEFAULT_POLICIES)


def _subject(bundle: Path, policy: list[str] | None, config: Path | None, previous: Path | None = None) -> "Subject":
    from fairpolicy.evidence.bundle import read_evidence
    from fairpolicy.reports.subject import find_subject

    before = read_evidence(previous) if previous else None
    return find_subject(read_evidence(bundle), _policies(policy, config), datetime.now(UTC), before)


def _save(
    page: "Page", subject: "Subject", output: Path | None, form: Format | None, record: bool, *inputs: Path | str | None
) -> None:
    from fairpolicy.reports.archiving import save

    named = _FORMATS.get(output.suffix.lower()) if output else "html"
    markdown = (form or named) == "markdown"
    path = output or Path(f"{page.kind.lower().replace(' ', '-')}.{'md' if markdown else 'html'}")
    refuse_overwriting(path, FILE_NAME, *filter(None, inputs))
    if not (form or named):
        raise InputError("a page's name ends in .html or .md. For a PDF, print the HTML page from a browser", path)
    index = save(page, path, subject, markdown=markdown, record=record)
    say(f"Wrote {path}" + ("." if index is None else f", and archived it in the ledger (record {index})."))


@app.command()
def release(
    bundle: Bundle,
    output: Output = None,
    previous: Annotated[
        Path | None, typer.Option(metavar="EVIDENCE", help="Compare with this. Default: the ledger's previous version.")
    ] = None,
    policy: PolicyOption = None,
    form: FormatOption = None,
    no_record: NoRecord = False,
    config: ConfigOption = None,
) -> None:
    """The verdict, its reasons and every figure behind it. Needs no ledger."""
    from fairpolicy.reports.release import release_report

    subject = _subject(bundle, policy, config, previous)
    _save(release_report(subject), subject, output, form, not no_record, bundle, previous, config, *(policy or ()))


def _add_document(kind: "ProseKind", description: str) -> None:
    @app.command(kind, help=description)
    def document(
        bundle: Bundle,
        output: Output = None,
        text: Draft = None,
        policy: PolicyOption = None,
        form: FormatOption = None,
        no_record: NoRecord = False,
        config: ConfigOption = None,
    ) -> None:
        from fairpolicy.engine.documents import shortfall
        from fairpolicy.reports.documents import document_page
        from fairpolicy.schemas.documents import Document
        from fairpolicy.schemas.prose import PROSE

        draft = PROSE[kind].content_of(Document.read(text)) if text else None
        subject = _subject(bundle, policy, config)
        page = document_page(kind, subject, draft)
        _save(page, subject, output, form, not no_record, bundle, text, config, *(policy or ()))
        content = subject.dossier.documents.get(kind) if draft is None else draft
        if content is None:
            say(f"It has no prose yet. Give --text FILE, or run `fairpolicy model attach --kind {kind}`.")
        elif unwritten := shortfall(kind, content):
            say(unwritten)


_add_document("model-card", "The version's model card: its attached prose, with figures from the evidence.")
_add_document("datasheet", "The datasheet of the version's data: its attached prose, with counts from the evidence.")


@app.command()
def dashboard(
    quarter: Annotated[
        str | None, typer.Option(metavar="2026Q3", help="Default: the last quarter that has ended.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. Default: each that was watched or live.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to publish.")] = Path(
        "dashboards"
    ),
    policy: PolicyOption = None,
    no_record: Annotated[bool, typer.Option("--no-record", help="Only preview: no record, and no index.")] = False,
    config: ConfigOption = None,
) -> None:
    """Publish a quarter of monitoring, by group, in a folder with an index of all quarters."""
    from fairpolicy.reports.publishing import publish
    from fairpolicy.reports.quarters import Quarter, fairness_policies

    now = datetime.now(UTC)
    chosen = Quarter.parse(quarter) if quarter else Quarter.of(now).before
    monitor = load_configuration(config).monitor
    watched = load_policies(monitor.policies) if monitor and monitor.policies and not policy else []
    policies = fairness_policies(watched) or fairness_policies(_policies(policy, config))
    for each in publish(output, chosen, model or [], policies, now, record=not no_record):
        say(f"Wrote {each.path}" + ("." if each.record is None else f", and recorded it (record {each.record})."))
        if each.interim:
            say(f"{chosen.name} has not ended, so this is an interim page. Publish it again when it has.")
