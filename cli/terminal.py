"""Writing to the terminal. Users' text stays text: no control character or markup gets through."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NoReturn

import typer

from fairpolicy.core.errors import Problem
from fairpolicy.core.escaping import printable
from fairpolicy.core.messages import as_option

if TYPE_CHECKING:
    from fairpolicy.schemas.base import Model

WIDTH = 80
UNUSABLE = 2
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
COLOURS = {"pass": "green", "waived": "cyan", "fail": "red", "inconclusive": "yellow"}


def new_app(description: str | None = None) -> typer.Typer:
    """The `app` of a command's module. With several commands, it is a group with this description."""
    return typer.Typer(help=description, add_completion=False, no_args_is_help=True, rich_markup_mode=None)


def say(message: str) -> None:
    """A message, on standard error."""
    typer.echo(printable(message), err=True)


def show(lines: Iterable[str]) -> None:
    """A result, on standard output. The lines come from the functions below."""
    typer.echo("\n".join(lines))


def show_json(result: "Model | Sequence[Model]") -> None:
    data = (
        [each.model_dump(mode="json") for each in result]
        if isinstance(result, Sequence)
        else result.model_dump(mode="json")
    )
    typer.echo(json.dumps(data, indent=2))


def show_each(blocks: Iterable[list[str]]) -> None:
    """With an empty line between them."""
    show([line for block in blocks for line in ["", *block]][1:])


def say_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        say(f"error: {problem.text(as_option)}")


def finish(outcome: str) -> NoReturn:
    raise typer.Exit(EXIT_CODES[outcome])


def section(heading: str, lines: list[str]) -> list[str]:
    return ["", *(typer.style(line, bold=True) for line in paragraph(heading)), *lines] if lines else []


def led_by_outcome(outcome: str, text: str) -> list[str]:
    word = outcome.upper()
    first, *others = paragraph(text, lead=f"{word}  ")
    return [typer.style(word, fg=COLOURS[outcome], bold=True) + first.removeprefix(word), *others]


def paragraph(text: str, indent: int = 0, lead: str = "", width: int = WIDTH) -> list[str]:
    first = " " * indent + lead
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Columns within the width; the widest wrap. Those numbered in `right` are aligned to the right.

    No word is broken. One that is wider than its column pushes the rest of its row to the next line.
    """
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    columns, to_the_right = list(zip(*cells, strict=True)), set(right)
    widths = [min(WIDTH, max(map(cell_len, column))) for column in columns]
    longest_words = [max(map(cell_len, " ".join(column).split()), default=0) for column in columns]
    for least in (longest_words, [8] * len(widths)):
        while sum(widths) + 2 * (len(widths) - 1) > WIDTH and (
            roomy := [at for at, width in enumerate(widths) if width > least[at]]
        ):
            widths[max(roomy, key=widths.__getitem__)] -= 1
    starts = [sum(widths[:at]) + 2 * at for at in range(len(widths))]

    lines = []
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        wrapped = [
            [cell] if cell_len(cell) <= width else paragraph(cell, width=width)
            for cell, width in zip(row, widths, strict=True)
        ]
        for parts in zip_longest(*wrapped, fillvalue=""):
            lines.append("")
            for at, text in ((at, text) for at, text in enumerate(parts) if text):
                start = starts[at] + max(0, widths[at] - cell_len(text)) * (at in to_the_right)
                if lines[-1] and cell_len(lines[-1]) + 2 > start:
                    lines.append("")
                lines[-1] += " " * (start - cell_len(lines[-1])) + text
    return [line.rstrip() for line in lines]


def fields(pairs: Iterable[tuple[str, object]], indent: int = 0) -> list[str]:
    """Labelled values, one under the other. Those that are None are left out."""
    given = [(label, str(value)) for label, value in pairs if value is not None]
    width = max((len(label) for label, _ in given), default=0) + 2
    return [line for label, value in given for line in paragraph(value, indent, label.ljust(width))]


def bullets(items: Iterable[str]) -> list[str]:
    return [line for item in items for line in paragraph(item, 2, "- ")]
