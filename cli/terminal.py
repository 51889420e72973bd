"""Writing to the terminal. Users' text stays text: no control character or markup gets through."""

import textwrap
from collections.abc import Iterable, Sequence

import typer

from fairpolicy.schemas.text import printable as printable

WIDTH = 80
UNUSABLE = 2
EXIT_CODES = {"pass": 0, "waived": 0, "fail": 1, "inconclusive": 3}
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


def paragraph(text: str, indent: int = 0, lead: str = "", width: int = WIDTH) -> list[str]:
    first = " " * indent + lead
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_on_hyphens=False,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Columns within the width; the widest wrap. Those numbered in `right` are aligned to the right."""
    from rich.cells import cell_len, chop_cells

    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [min(WIDTH, max(map(cell_len, column))) for column in zip(*cells, strict=True)]
    while sum(widths) + 2 * (len(widths) - 1) > WIDTH and max(widths) > 8:
        widths[widths.index(max(widths))] -= 1
    to_the_right = set(right)

    def pieces(cell: str, width: int) -> list[str]:
        if cell_len(cell) <= width:
            return [cell]
        return [piece for line in textwrap.wrap(cell, width) for piece in chop_cells(line, width)]

    def padded(text: str, column: int) -> str:
        padding = " " * (widths[column] - cell_len(text))
        return padding + text if column in to_the_right else text + padding

    lines = []
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        wrapped = [pieces(cell, width) for cell, width in zip(row, widths, strict=True)]
        for depth in range(max(map(len, wrapped))):
            parts = [padded("".join(cell[depth : depth + 1]), column) for column, cell in enumerate(wrapped)]
            lines.append("  ".join(parts).rstrip())
    return lines
