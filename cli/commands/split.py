"""fairpolicy split"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption, PolicyOption
from fairpolicy.cli.terminal import new_app, paragraph, say, show, table
from fairpolicy.core.formatting import counted, quoted
from fairpolicy.project import Project
from fairpolicy.schemas.split import Split

app = new_app()


@app.command()
@with_columns
def split(
    columns: dict[str, Any],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The applications, with their outcomes.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    share: Annotated[float, typer.Option(min=0.01, max=0.99, metavar="X", help="The share to hold out.")] = 0.3,
    seed: Annotated[int, typer.Option(min=0, max=2**53 - 1, metavar="N", help="Seeds the choice of rows.")] = 0,
    held_out: Annotated[
        str | None, typer.Option(metavar="DATA", help="Records a split of your own: DATA is then its training side.")
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
) -> None:
    """Hold out a stratified share of the applications before training, and record the split."""
    made = Project(config=config).split(
        data, output=output, share=share, seed=seed, held_out=held_out, policy=policy, **columns
    )
    show(
        [
            *_counts_table(made.manifest),
            "",
            *paragraph("Name it in the registration of each version that is trained on it:"),
        ]
    )
    show([f"split: {made.sha256}"])
    for reason, lines in made.lines_left_out.items():
        say(f"Left out, {counted(lines, 'line')}: {reason}.")
    for each in made.short_groups:
        needs = "a sound model needs about" if each.counted == "applicants" else "a pass needs"
        say(
            f"warning: {quoted(each.group)} of {each.attribute} has {int(each.held_out):,} {each.counted} held out, and"
            f" {needs} {each.needed:,.0f}. Hold out a larger --share, gather more data or merge groups."
        )
    say(f"Wrote {output}. The split is record {made.record} of the ledger.")


def _counts_table(made: Split) -> list[str]:
    held_out = made.held_out
    groups = [("", "all applicants", held_out.counts)]
    groups += [(attribute, *each) for attribute, named in held_out.groups.items() for each in named.items()]
    rows = [[attribute, name, *(f"{count:,.0f}" for _, count in counts)] for attribute, name, counts in groups]
    opening = f"{made.training.counts.rows:,} rows are for training, and these are held out:"
    return [
        opening,
        "",
        *table(["Attribute", "Group", "Applicants", "Good payers", "Bad payers"], rows, right=[2, 3, 4]),
    ]
