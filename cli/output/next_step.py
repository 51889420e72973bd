"""The command to run after a check that failed."""

import os
from pathlib import Path

from fairpolicy.cli.terminal import WIDTH, section
from fairpolicy.core.escaping import printable
from fairpolicy.core.formatting import as_typed
from fairpolicy.core.messages import Setting, as_option
from fairpolicy.core.shell import command_line
from fairpolicy.frames import Verdict
from fairpolicy.schemas.columns import Columns
from fairpolicy.wording import failed_figures


def investigate_lines(
    verdict: Verdict, bundle: Path, configured: Columns, config: Path | None, policies: list[str] | None
) -> list[str]:
    """On the same data, columns and policies. There are none where only a version's papers failed."""
    if verdict.columns is None or not failed_figures(verdict.results):
        return []
    data, model = verdict.data, verdict.model
    # A bundle keeps the name of its file, and not the folder.
    beside = bundle.parent / data.source
    file = "DATA" if data.kind == "rows" else str(beside) if beside.exists() else data.source
    lines = [f"  fairpolicy investigate {command_line(printable(file))}"]
    settings = verdict.columns.model_dump(exclude_defaults=True)
    named = {"model": model.name, "model_version": model.version} if model.name and model.version else {}
    # A registration wins over the configuration, so for a version every setting is spelt out.
    if not named and configured.overridden_by(own := _beyond(settings, configured)) == verdict.columns:
        settings = own
    for name, value in (settings | named | {"policy": policies or [], "config": config or []}).items():
        for each in value if isinstance(value, list) else [value]:
            text = str(as_typed(each) if isinstance(each, float) else each)
            option = command_line(as_option(Setting(name)), *([] if each is True else [printable(text)]))
            # On Windows a backslash continues no line.
            fits = os.name == "nt" or len(f"{lines[-1]} {option} \\") <= WIDTH
            lines[-1:] = [f"{lines[-1]} {option}"] if fits else [f"{lines[-1]} \\", f"    {option}"]
    return section("To find out why", lines)


def _beyond(settings: dict[str, object], configured: Columns) -> dict[str, object]:
    return {name: value for name, value in settings.items() if value != getattr(configured, name)}
