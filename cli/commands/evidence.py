"""fairpolicy evidence"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import new_app, paragraph, say, section, show, table
from fairpolicy.core.messages import as_option
from fairpolicy.core.shell import command_line
from fairpolicy.project import Project
from fairpolicy.schemas.evidence import Evidence, Group
from fairpolicy.wording import MEASURES, evidence_notes

app = new_app()

_SHOWN = ("approval_rate", "true_positive_rate", "false_positive_rate", "expected_calibration_error")


@app.command()
@with_columns
def evidence(
    columns: dict[str, Any],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The scored applications.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")] = Path("evidence.json"),
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model that scored them.")] = None,
    model_version: Annotated[
        str | None, typer.Option(metavar="V", help="Its version. If it is registered, that gives the other settings.")
    ] = None,
    code_hash: Annotated[str | None, typer.Option(metavar="HASH", help="The hash or commit of its code.")] = None,
    split: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Confirms that DATA is exactly this split's held-out side.")
    ] = None,
    bins: Annotated[int | None, typer.Option(metavar="N", help="Score bins for calibration. Default: 10.")] = None,
    equal_count_bins: Annotated[
        bool, typer.Option("--equal-count-bins", help="For reliability diagrams where few default. Reads DATA twice.")
    ] = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds the intervals. Default: 0.")] = None,
    config: ConfigOption = None,
) -> None:
    """Measure scored applications, and write an evidence bundle."""
    version: dict[str, Any] = {"model": model, "model_version": model_version, "code_hash": code_hash}
    binning: dict[str, Any] = {"bins": bins, "equal_count_bins": equal_count_bins}
    with progress_bar("Reading applications") as progress:
        project = Project(config=config)
        bundle = project.measure(
            data, **version, split=split, **binning, seed=seed, output=output, progress=progress, **columns
        )
    notes = [line for note in evidence_notes(bundle) for line in paragraph(note, lead="- ")]
    show([*_groups_table(bundle), *_segments(bundle), *([""] if notes else []), *notes])
    for rare in bundle.rare_values:
        say(f"warning: {rare.text(as_option)}")
    if bundle.not_held_out:
        say(f"warning: the version is registered with a split, and {bundle.not_held_out.text(as_option)}.")
    say(f"Wrote {output}. Next: fairpolicy check {command_line(str(output))}")


def _segments(bundle: Evidence) -> list[str]:
    tables = (section(f"In {each.name}", _groups_table(bundle.of_segment(each.name))) for each in bundle.segments)
    return [line for lines in tables for line in lines]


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
    header = [
        "Attribute",
        "Group",
        "Applicants",
        *("Approved" if measure == "approval_rate" else MEASURES[measure].short_label for measure in measures),
    ]
    return table(header, rows, right=range(2, len(header)))
