"""fairpolicy reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.options import Format, FormatOption
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import bullets, finish, led_by_outcome, new_app, say, show, show_json
from fairpolicy.core.formatting import capitalised
from fairpolicy.project import Project

app = new_app()


@app.command()
def reproduce(
    bundle: Annotated[Path, typer.Argument(metavar="EVIDENCE", help="The bundle to test.")],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The scored applications that it was made from.")],
    output_format: FormatOption = Format.table,
) -> None:
    """Measure the data again with the bundle's own settings, and record whether the two agree. Exits with 1 if not."""
    with progress_bar("Reading applications") as progress:
        found = Project().reproduce(bundle, data, progress=progress)
    if output_format is Format.json:
        show_json(found)
    else:
        heading = f"The data {'gives' if found else 'does not give'} the counts in {bundle} (record {found.record})."
        show([*led_by_outcome(found.outcome, heading), *bullets(f"{capitalised(it)}." for it in found.differences)])
    if not found.same_data:
        say("The data has another hash than the bundle names: it was saved again, or it is other data.")
    if not found.independent:
        say("You registered this version or had this bundle checked, so an approver will not see this as independent.")
    finish(found.outcome)
