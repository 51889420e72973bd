"""fairpolicy evidence"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import new_app, paragraph, say, show, table
from fairpolicy.ledger.location import Location
from fairpolicy.schemas.configuration import FILE_NAME, Configuration
from fairpolicy.schemas.evidence import Evidence, Group, ModelIdentity, Settings
from fairpolicy.schemas.files import refuse_overwriting, write_text
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.split import read_split

app = new_app()

_SHOWN = {
    "approval_rate": "Approved",
    "true_positive_rate": "TPR",
    "false_positive_rate": "FPR",
    "expected_calibration_error": "ECE",
}


@app.command()
@with_columns
def evidence(
    configuration: Configuration,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The scored applications.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")] = Path("evidence.json"),
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model that scored them.")] = None,
    model_version: Annotated[str | None, typer.Option(metavar="V", help="Its version.")] = None,
    code_hash: Annotated[str | None, typer.Option(metavar="HASH", help="The hash or commit of its code.")] = None,
    split: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Confirms that DATA is exactly this split's held-out side.")
    ] = None,
    bins: Annotated[int | None, typer.Option(metavar="N", help="Score bins for calibration. Default: 10.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds the intervals. Default: 0.")] = None,
) -> None:
    """Measure scored applications, and write an evidence bundle."""
    from fairpolicy.engine.notes import notes_on_evidence
    from fairpolicy.evidence.bundle import evidence_json
    from fairpolicy.evidence.gathering import gather_evidence

    location = Location.find()
    refuse_overwriting(output, data, FILE_NAME, location.database, location.key_file)
    settings = validated(Settings, {"columns": configuration.columns, "bins": bins, "seed": seed})
    identity = validated(ModelIdentity, {"name": model, "version": model_version, "code_hash": code_hash})
    with progress_bar("Reading applications") as progress:
        bundle = gather_evidence(data, settings, identity, progress, read_split(split) if split else None)
    write_text(output, evidence_json(bundle))
    notes = [line for note in notes_on_evidence(bundle) for line in paragraph(note, lead="- ")]
    show([*_groups_table(bundle), *([""] if notes else []), *notes])
    say(f"Wrote {output}. Next: fairpolicy check {shlex.quote(str(output))}")


def _groups_table(bundle: Evidence) -> list[str]:
    measures = [measure for measure in _SHOWN if measure in bundle.overall.metrics]

    def row(attribute: str, group: Group) -> list[str]:
        figures = [group.metrics.get(measure) for measure in measures]
        return [
            attribute,
            group.name,
            f"{group.counts.rows:,.0f}",
            *(f"{each.value:.3f}" if each else "" for each in figures),
        ]

    rows = [row("", bundle.overall)]
    for attribute in bundle.attributes:
        groups = [*attribute.groups, *filter(None, [attribute.unknown])]
        rows += [row("" if index else attribute.name, group) for index, group in enumerate(groups)]
    header = ["Attribute", "Group", "Applicants", *(_SHOWN[measure] for measure in measures)]
    return table(header, rows, right=range(2, len(header)))
