"""What a page is made of. Every string here is plain text, which each renderer escapes in its own way."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup


class Paragraph(NamedTuple):
    text: str
    style: str = ""
    """Also "aside" for small print, or "notice" for what must not be missed."""


class Heading(NamedTuple):
    text: str


class Bullets(NamedTuple):
    items: Sequence[str]
    numbers: Sequence[int] = ()
    """For a numbered list, that of each item."""


class TableCell(NamedTuple):
    text: str = ""
    note: str = ""
    """Smaller, under the text: an interval, or whom a figure rests on."""
    outcome: str = ""
    """Makes the text a badge, with this outcome's sign and colour."""
    chart: Markup | None = None
    code: bool = False
    muted: bool = False
    """Words that stand in place of a figure."""
    link: str = ""
    """The path of another page, from this one."""


class Facts(NamedTuple):
    entries: Sequence[tuple[str, str | TableCell]]


class Tiles(NamedTuple):
    """A few headline figures, by label."""

    entries: Sequence[tuple[str, TableCell]]


class TableColumn(NamedTuple):
    title: str
    style: str = "number"
    """Or "text", or "chart" for a column that Markdown leaves out."""
    axis: Markup | None = None


class Table(NamedTuple):
    """The first cell of a row names it."""

    caption: str
    columns: Sequence[TableColumn]
    rows: Sequence[Sequence[str | TableCell]]
    total: Sequence[str | TableCell] | None = None
    note: str = ""
    style: str = ""
    subtitle: str = ""


class Finding(NamedTuple):
    outcome: str
    label: str
    title: str
    subject: str
    text: str
    advice: str = ""
    more: Sequence[str] = ()
    """Further lines of the text."""


class Banner(NamedTuple):
    outcome: str
    label: str
    headline: str
    text: str


class Panel(NamedTuple):
    title: str
    chart: Markup | None
    note: str = ""
    partial: bool = False
    """Some of its points leave out groups that are too small."""


class Charts(NamedTuple):
    panels: Sequence[Panel]
    style: str = "small"
    """Or "tiny", "square", "medium" or "wide"."""
    title: str = ""


class Key(NamedTuple):
    """Each mark of the charts, by its style, with what it means."""

    entries: Sequence[tuple[str, str]]


Block = Paragraph | Heading | Bullets | Facts | Tiles | Table | Finding | Banner | Charts | Key


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


class Link(NamedTuple):
    """A page in the same folder."""

    file: str
    title: str
    text: str
    outcome: str = ""
    label: str = ""


class Page(NamedTuple):
    kind: str
    title: str
    byline: Sequence[tuple[str, str]]
    opening: Sequence[Block]
    sections: Sequence[Section]
    links: Sequence[Link] = ()
    has_cover: bool = False
    """In print, the opening has a sheet of its own."""
