"""People's prose, as paragraphs and lists. Nothing else in it is markup."""

import re
from collections.abc import Iterator

from fairpolicy.reports.render.blocks import Block, Bullets, Paragraph

_BULLET = re.compile(r"[-*\N{BULLET}] |(?=\(?[a-z]\) )")
"""A letter, as in "(a)", stays in its item's text."""
_NUMBER = re.compile(r"\(?(\d{1,3})[.)] ")


def paragraphs(text: str) -> Iterator[Block]:
    """A blank line starts a paragraph. A dash, a number or a letter in brackets starts an item of a list."""
    for passage in re.split(r"\n\s*\n", text.strip()):
        lead, lists = "", list[tuple[list[str], list[int]]]()
        for line in (" ".join(each.split()) for each in passage.split("\n")):
            number, last = _NUMBER.match(line), next((it[-1] for _, it in reversed(lists) if it), None)
            # A wrapped sentence can begin a line with a number and a full stop.
            if number and (lead or lists) and int(number[1]) not in (1, last, (last or 0) + 1) and lead[-1:] != ":":
                number = None
            if marker := number or _BULLET.match(line):
                if not lists or bool(lists[-1][1]) != bool(number):
                    lists.append(([], []))
                lists[-1][0].append(line[marker.end() :])
                lists[-1][1].extend([int(number[1])] if number else [])
            elif lists:
                lists[-1][0][-1] += f" {line}"
            else:
                lead += f" {line}"
        if lead:
            yield Paragraph(lead.strip())
        yield from (Bullets(items, numbers or ()) for items, numbers in lists)
