"""A page as one HTML file, or as Markdown."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fairpolicy.core import VERSION
from fairpolicy.core.escaping import markdown_text, printable
from fairpolicy.core.formatting import sentence
from fairpolicy.reports.render import blocks
from fairpolicy.reports.render.blocks import Block, Page, TableCell

PageFormat = Literal["html", "markdown"]
BY_SUFFIX: dict[str, PageFormat] = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}
TEMPLATES = Path(__file__).parents[1] / "templates"
_OVERLONG = re.compile(r"[^\s-]{25}")
DISCLAIMER = "It says whether a model meets a policy, not whether it is lawful."


def _as_cell(value: str | TableCell) -> TableCell:
    return TableCell(value) if isinstance(value, str) else value


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _breakable(text: str) -> Markup:
    """A column is as wide as its longest word. Only a word that no column could hold lets it be narrower."""
    template = '<span class="overlong">%s</span>' if _OVERLONG.search(text) else "%s"
    return Markup(template) % printable(text)


def _css_text(text: str) -> Markup:
    """For a string in a style sheet, which nothing in it can end."""
    return Markup("".join(each if each.isalnum() else f"\\{ord(each):06x}" for each in printable(text)))


TEMPLATE_OPTIONS: dict[str, Any] = {
    "autoescape": True,
    "undefined": StrictUndefined,
    "finalize": _visible,
    "trim_blocks": True,
    "lstrip_blocks": True,
}


@cache
def templates() -> Environment:
    environment = Environment(loader=FileSystemLoader(TEMPLATES), **TEMPLATE_OPTIONS)
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "cell": _as_cell,
        "breakable": _breakable,
        "css": _css_text,
    }
    return environment


def as_html(page: Page) -> str:
    style = Markup((TEMPLATES / "page.css").read_text(encoding="utf-8"))
    template = templates().get_template("page.html.j2")
    return template.render(page=page, style=style, version=VERSION, disclaimer=DISCLAIMER) + "\n"


def as_markdown(page: Page) -> str:
    parts = [f"# {page.kind}: {markdown_text(page.title)}", *_markdown(blocks.Facts(page.byline))]
    parts += [part for block in page.opening for part in _markdown(block)]
    for section in page.sections:
        parts += [f"## {markdown_text(section.title)}", *(part for each in section.blocks for part in _markdown(each))]
    parts += ["---", f"Made by fairpolicy {VERSION}. {DISCLAIMER}"]
    return "\n\n".join(filter(None, parts)) + "\n"


RENDERERS = {"html": as_html, "markdown": as_markdown}


def _inline(value: str | TableCell) -> str:
    cell = _as_cell(value)
    return markdown_text(f"{cell.text} ({cell.note})" if cell.note and cell.text else cell.text or cell.note)


def _markdown(block: Block) -> Iterator[str]:
    """Charts are left out: their figures are in the tables."""
    match block:
        case blocks.Paragraph(text, style):
            yield ("> " if style == "notice" else "") + markdown_text(text)
        case blocks.Heading(text):
            yield f"### {markdown_text(text)}"
        case blocks.Bullets(items, numbers):
            markers = [f"{each}." for each in numbers] or ["-"] * len(items)
            yield "\n".join(f"{marker} {markdown_text(item)}" for marker, item in zip(markers, items, strict=True))
        case blocks.Facts(entries) | blocks.Tiles(entries):
            rows = (f"| **{markdown_text(label)}** | {_inline(value)} |" for label, value in entries)
            yield "\n".join(["| | |", "| --- | --- |", *rows])
        case blocks.Banner():
            yield f"> **{block.label}.** {markdown_text(block.headline)} {markdown_text(block.text)}"
        case blocks.Finding():
            title, text = markdown_text(block.title), " ".join([block.text, *block.more, block.advice])
            yield f"- **{title}** ({markdown_text(block.subject)}). {markdown_text(text)}"
        case blocks.Table():
            yield from _table(block)


def _table(table: blocks.Table) -> Iterator[str]:
    kept = [index for index, column in enumerate(table.columns) if column.style != "chart"]
    lines = [
        [markdown_text(table.columns[index].title) for index in kept],
        ["---:" if table.columns[index].style == "number" else "---" for index in kept],
        *([_inline(row[index]) for index in kept] for row in (*table.rows, table.total) if row),
    ]
    yield f"**{markdown_text(sentence(table.caption))}** {markdown_text(table.subtitle)}".strip()
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    yield markdown_text(table.note)
