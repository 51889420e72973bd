"""The look of the reports, for a front end that makes pages of its own: their styles, blocks and macros."""

from typing import Any

from fairpolicy.reports.render import blocks
from fairpolicy.reports.render.formats import DISCLAIMER, TEMPLATE_OPTIONS, TEMPLATES, templates
from fairpolicy.reports.sections.incidents import lapse_title

STYLE_FILE = TEMPLATES / "page.css"

__all__ = ["DISCLAIMER", "STYLE_FILE", "TEMPLATE_OPTIONS", "blocks", "lapse_title", "macros"]


def macros() -> dict[str, Any]:
    """`show(block)`, `badge(outcome, label)`, and `symbols()`, which a page needs once for its badges and charts."""
    module = templates().get_template("blocks.html.j2").module
    return {name: getattr(module, name) for name in ("show", "badge", "symbols")}
