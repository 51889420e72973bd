"""Keeping users' text as text, in a terminal and in Markdown."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#~&!$@{}]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?=\s)")


def printable(text: str) -> str:
    """With control characters spelt out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown_text(text: str) -> str:
    """One line that Markdown shows as it is: no markup, link, mention or table cell begins in it."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(text.strip()))
