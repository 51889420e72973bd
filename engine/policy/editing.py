"""Changing a policy's text, with its comments kept. It needs ruamel.yaml, from the extra `web`.

Changes have the shape of a policy file, except that `rules` is by id. None takes a key, or a rule, away.
"""

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver
from yaml import ScalarToken, scan

from fairpolicy.core.errors import ReadError
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.written import WrittenFile

_FIRST_KEYS = ("policy", "version", "title", "extends", "require_attributes", "evidence", "monitoring", "rules")
_COMMENT = re.compile(r"(?:^|\s)(#.*)$")


class _AllText(VersionedResolver):
    """As in the strict reader, a value is the text that was typed, so 1.10 and 007 are written back as they were."""

    @property
    def versioned_resolver(self) -> dict[str, Any]:
        return {}


def edited(file: WrittenFile, changes: Mapping[str, Any]) -> WrittenFile:
    if not changes:
        return file
    yaml, text, written = YAML(), file.text, io.StringIO()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _AllText, True, 120
    offset = 0 if re.search(r"^- ", text, re.MULTILINE) else 2
    yaml.indent(mapping=2, sequence=2 + offset, offset=offset)
    try:
        policy = yaml.load(text.replace("\r\n", "\n"))
        _change_policy(policy, changes)
        yaml.dump(policy, written)
    except YAMLError as error:
        raise ReadError(
            "uses YAML that a form cannot change. Download it, and upload it once changed", file.name
        ) from error
    result = _with_lost_comments(written.getvalue(), text)
    return file._replace(content=result.replace("\n", "\r\n" if "\r\n" in text else "\n").encode())


def _change_policy(policy: CommentedMap, changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if key not in policy and value is not None:
            earlier = _FIRST_KEYS[: _FIRST_KEYS.index(key)] if key in _FIRST_KEYS else ()
            place = max((number for number, each in enumerate(policy, 1) if each in earlier), default=0)
            policy.insert(place, key, CommentedSeq() if key == "rules" else None)
        if key == "rules" and isinstance(value, Mapping):
            _change_rules(policy["rules"], value)
        else:
            _change(policy, key, value)


def _change_rules(rules: CommentedSeq, changes: Mapping[str, Any]) -> None:
    if not rules:
        rules.fa.set_block_style()
    for name, change in changes.items():
        place = next((number for number, each in enumerate(rules) if each["id"].strip() == name), None)
        if change is None:
            if place is not None:
                del rules[place]
            continue
        if place is None:
            rules.append(CommentedMap(id=name))
        rule = rules[-1 if place is None else place]
        for key, value in change.items():
            # What stands between two rules belongs to the last key of the first, so that key has to stay last.
            if key not in rule and value is not None and place is not None and len(rule) > 1:
                rule.insert(len(rule) - 1, key, None)
            _change(rule, key, value)
        if len(rule) == 1 and place is None:
            del rules[-1]


def _change(section: CommentedMap, key: str, value: Any) -> None:
    if isinstance(value, Mapping):
        # A copy, since the section may be an alias that other rules share.
        inner = section[key].copy() if isinstance(section.get(key), CommentedMap) else CommentedMap()
        inner.yaml_set_anchor(None)
        for name, each in value.items():
            _change(inner, next((it for it in inner if name_key(it) == name_key(name)), name), each)
        value = inner or None
    elif isinstance(value, list | tuple):
        value = CommentedSeq(each if isinstance(each, Mapping) else _as_text(each) for each in value)
        value.fa.set_flow_style()
    elif value is not None:
        value = _as_text(value)
    if value is None:
        section.pop(key, None)
    else:
        section[key] = value


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _with_lost_comments(text: str, before: str) -> str:
    """A comment goes with the key before it, and that may be gone. It is put back above the line that it led to."""
    lines = text.split("\n")
    for comment, following in _comments(before):
        if not any(line.rstrip().endswith(comment.strip()) for line in lines):
            places = [number for number, line in enumerate(lines) if line.strip() == following]
            lines.insert(places[0] if len(places) == 1 and following else len(lines) - 1, comment)
    return "\n".join(lines)


def _comments(text: str) -> Iterator[tuple[str, str]]:
    """Each comment, with the next line that is none. A # inside a value starts no comment."""

    marks = [(each.start_mark, each.end_mark) for each in scan(text) if isinstance(each, ScalarToken)]
    values = [range(start.index, end.index) for start, end in marks if start and end]
    inside = {index for each in values for index in each if text[index] == "#"}
    plain = "".join("-" if index in inside else character for index, character in enumerate(text))
    lines, following, found = list(zip(plain.split("\n"), text.split("\n"), strict=True)), "", []
    for line, original in reversed(lines):
        match = _COMMENT.search(line)
        if match:
            found.append((" " * (len(line) - len(line.lstrip())) + match[1].rstrip(), following))
        if line.strip() and not line.lstrip().startswith("#"):
            following = original.strip()
    return reversed(found)
