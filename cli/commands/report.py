"""`fairpolicy report`: the pages that people read."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.terminal import new_app, say
from fairpolicy.project import Project
from fairpolicy.schemas.results.files import Report

app = new_app("Write a release report, a model card, a datasheet or a quarterly dashboard.")

Format = Literal["html", "markdown"]
Bundle = Annotated[Path, typer.Argument(metavar="EVIDENCE", help="The version's evidence bundle.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: the page's name, in this folder.")
]
FormatOption = Annotated[Format | None, typer.Option("--format", help="Default: by the ending of FILE.")]
Draft = Annotated[
    Path | None, typer.Option("--text", metavar="FILE", help="Show this prose file, not the one that is attached.")
]
NoRecord = Annotated[bool, typer.Option("--no-record", help="Leave the page out of the ledger.")]


def _wrote(report: Report, verb: str = "archived it in the ledger") -> None:
    say(f"Wrote {report.path}" + ("." if report.record is None else f", and {verb} (record {report.record})."))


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
    _wrote(
        Project(config=config).report(
            bundle, output, previous=previous, policy=policy, format=form, record=not no_record
        )
    )


def _add_document(kind: Literal["model-card", "datasheet"], description: str) -> None:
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
        report = Project(config=config).report(
            bundle, output, page=kind, text=text, policy=policy, format=form, record=not no_record
        )
        _wrote(report)
        if not report.has_prose:
            say(f"It has no prose yet. Give --text FILE, or run `fairpolicy model attach --kind {kind}`.")
        elif report.unwritten:
            say(report.unwritten)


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
    for each in Project(config=config).dashboard(quarter, output, model=model, policy=policy, record=not no_record):
        _wrote(each, "recorded it")
        if each.interim_of:
            say(f"{each.interim_of} has not ended, so this is an interim page. Publish it again when it has.")
