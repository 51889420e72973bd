"""Whether a model card or a datasheet is written."""

import re
import shlex
from collections.abc import Mapping

from fairpolicy.engine.wording import joined
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.prose import SECTIONS, ProseKind, Section
from fairpolicy.schemas.registration import Registration
from fairpolicy.schemas.spelling import is_blank, name_key

EMPTY, UNTOUCHED = "empty", "left as the template"

_PLACEHOLDERS = frozenset({"todo", "to do", "tbd", "tbc"})
_MARKER = re.compile(r"^\W*todo\s*:", re.IGNORECASE | re.MULTILINE)


def is_written(text: str | None) -> bool:
    """Whether a passage says anything."""
    words = name_key(text).strip(" .-?!:_")
    return not is_blank(words) and words not in _PLACEHOLDERS and any(map(str.isalnum, words))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def fault(section: Section, content: Mapping[str, object]) -> str | None:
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


def judge_document(kind: ProseKind, dossier: Dossier, registration: Registration) -> tuple[bool, str]:
    name = kind.replace("-", " ")
    command = f"`fairpolicy model attach {shlex.join([registration.name, registration.version])} FILE --kind {kind}`"
    if kind not in dossier.documents:
        return (
            False,
            f"No {name} is attached. Fill in the {kind}.yaml that `fairpolicy init` writes, and run {command}.",
        )
    if unwritten := shortfall(kind, dossier.documents[kind]):
        return False, f"{unwritten} Write what is missing, and run {command}."
    return True, f"The {name} is attached, with all {len(SECTIONS[kind])} sections written."
