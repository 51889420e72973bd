"""Whether a model card or a datasheet is written."""

import re
from collections.abc import Mapping

from fairpolicy.core.formatting import joined, quoted
from fairpolicy.core.normalise import is_written
from fairpolicy.core.shell import command_line
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.model_documents import SECTIONS, DocumentSection, ProseKind
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import Registration

EMPTY, UNTOUCHED = "empty", "left as the template"

_MARKER = re.compile(r"^\W*todo\s*:", re.IGNORECASE | re.MULTILINE)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def fault(section: DocumentSection, content: Mapping[str, object]) -> str | None:
    """Why a section does not count. Writing beside the template's words, or rewrapping them, does not mend it."""
    text = content.get(section.key)
    if not isinstance(text, str) or not is_written(text):
        return EMPTY
    return UNTOUCHED if _MARKER.search(text) or _words(section.prompt) in _words(text) else None


def shortfall(kind: ProseKind, content: Mapping[str, object]) -> str:
    """A sentence that names each unwritten section, or nothing."""
    phrases = []
    for cause in (EMPTY, UNTOUCHED):
        if keys := [quoted(each.key) for each in SECTIONS[kind] if fault(each, content) == cause]:
            phrases.append(f"{joined(keys, len(keys))} {'is' if len(keys) == 1 else 'are'} {cause}")
    return f"In the {kind.replace('-', ' ')}, {', and '.join(phrases)}." if phrases else ""


def judge_document(kind: ProseKind, dossier: Dossier, registration: Registration) -> tuple[bool, Note]:
    about = {
        "kind": kind,
        "name": kind.replace("-", " "),
        "version": command_line(registration.name, registration.version),
    }
    if kind not in dossier.documents:
        return False, Note.of("no-document", **about)
    if unwritten := shortfall(kind, dossier.documents[kind]):
        return False, Note.of("unwritten-sections", **about, shortfall=unwritten)
    return True, Note.of("document-written", **about, sections=len(SECTIONS[kind]))
