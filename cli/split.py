"""fairpolicy split"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.terminal import new_app, paragraph, say, show, table
from fairpolicy.engine.loading import load_policy
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.files import new_files
from fairpolicy.schemas.split import MANIFEST_FILE, Split

app = new_app()


@app.command()
@with_columns
def split(
    configuration: Configuration,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The applications, with their outcomes.")],
    id: Annotated[str, typer.Option("--id", metavar="COL", help="The column that identifies an application.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    share: Annotated[float, typer.Option(min=0.01, max=0.99, metavar="X", help="The share to hold out.")] = 0.3,
    seed: Annotated[int, typer.Option(min=0, max=2**53 - 1, metavar="N", help="Seeds the choice of rows.")] = 0,
    held_out: Annotated[
        str | None, typer.Option(metavar="DATA", help="Records a split of your own: DATA is then its training side.")
    ] = None,
) -> None:
    """Hold out a stratified share of the applications before training, and record the split."""
    from fairpolicy.evidence import splitting
    from fairpolicy.ledger.access import write_ledger
    from fairpolicy.ledger.splits import record_split

    if output.is_file():
        raise InputError("is a file, and a split is written to a folder", output)
    if os.path.isdir(data) and output.resolve().is_relative_to(Path(data).resolve()):  # noqa: PTH112 (may be a URL)
        raise InputError(f"is inside {data}, whose rows would then be read twice. Write to another folder", output)
    columns = splitting.split_columns(configuration.columns)
    source = splitting.open_applications(data, columns, id)
    with new_files(output) as scratch:
        if held_out is None:
            suffix = ".parquet" if data.lower().endswith(".parquet") else ".csv"
            sides = scratch / f"training{suffix}", scratch / f"held-out{suffix}"
            made = splitting.make_split(source, columns, id, share, seed, *sides)
        else:
            made = splitting.describe_own_split(source, splitting.open_applications(held_out, columns, id), columns, id)
        (scratch / MANIFEST_FILE).write_bytes(made.as_bytes())
    with write_ledger() as ledger:
        record = record_split(ledger, made)

    show([*_counts_table(made), "", *paragraph("Name it in the registration of each version that is trained on it:")])
    show([f"split: {made.sha256}"])
    for warning in _shortfalls(made):
        say(f"warning: {warning}")
    say(f"Wrote {output}. The split is record {record.index} of the ledger.")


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


def _shortfalls(made: Split) -> Iterator[str]:
    least = next(rule.at_least or 0 for rule in load_policy("credit-fairness").rules if rule.id == "support")
    for attribute, held_out in made.held_out.groups.items():
        for name in held_out | made.training.groups[attribute]:
            for outcome in ("good", "bad"):
                if (count := getattr(held_out.get(name), outcome, 0)) < least:
                    yield (
                        f"{quoted(name)} of {attribute} has {int(count):,} {outcome} payers held out, and a pass needs "
                        f"{least:g}. Hold out a larger --share, gather more data or merge groups."
                    )
