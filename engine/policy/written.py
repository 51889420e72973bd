"""A policy as it was written, with its comments, where the text is in the ledger or an upload and not on a disk."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import yaml

from fairpolicy.core.errors import InputError, LimitError
from fairpolicy.core.files import MEGABYTE, decode, read_bytes
from fairpolicy.core.messages import Message
from fairpolicy.core.strict_yaml import MOST_BYTES, Document
from fairpolicy.core.validation_errors import Location
from fairpolicy.engine.policy.load import (
    MOST_EXTENDS,
    extended_by,
    files_of,
    is_policy_file,
    shipped_names,
)
from fairpolicy.schemas.policy import Policy


class WrittenFile(NamedTuple):
    name: str
    """With no folder."""
    content: bytes

    @property
    def text(self) -> str:
        if len(self.content) > MOST_BYTES:
            raise LimitError(f"is larger than the limit of {MOST_BYTES // MEGABYTE} MB", self.name)
        return decode(self.content, self.name)


Chain = Sequence[WrittenFile]
"""A policy's file, and then those that it extends, nearest first. Shipped policies are not among them."""


class PlacedDocument(Document):
    """It also remembers the key that each mistake is about, so that a form can show it beside its field."""

    def __init__(self, file: WrittenFile) -> None:
        self.placed: list[tuple[Location, str | Message]] = []
        super().__init__(file.text, file.name)

    def complain(self, location: Location, cause: str | Message) -> None:
        self.placed.append((location, cause))
        super().complain(location, cause)


def file_name(given: str) -> str:
    """The last part of a path, with nothing that a file system or the ledger would refuse."""
    name = re.sub(r"[^\w. -]", "-", re.split(r"[/\\]", given)[-1]).strip(". ")[-90:] or "policy"
    return name if "." in name else f"{name}.yaml"


def read_chain(reference: str) -> Chain:
    return [WrittenFile(file_name(each.name), read_bytes(each, MOST_BYTES)) for each in files_of(reference)]


def with_what_it_extends(file: WrittenFile, known: Iterable[Chain]) -> Chain:
    """The file that it extends is looked for among those that are `known`, by name, and never on a disk."""
    reference = extended_by(PlacedDocument(file))
    if reference is None or not is_policy_file(reference):
        return [file]
    tails = (chain[step:] for chain in known for step in range(len(chain)))
    found = [each for each in tails if each[0].name == file_name(reference)]
    # A file cannot extend its own earlier text, though it may extend a namesake from another folder.
    parents = next((each for each in found if each[0].name != file.name), found[-1] if found[1:] else [])
    if len(parents) > MOST_EXTENDS:
        raise LimitError(f"the chain of `extends` is longer than the limit of {MOST_EXTENDS}", file.name)
    return side_by_side([file, *parents])


def side_by_side(chain: Chain) -> Chain:
    """With names that differ, and each `extends` naming the next file, so that they work from one folder."""
    names: list[str] = []
    for step, each in enumerate(chain):
        names.append(f"{step}-{each.name}" if each.name.casefold() in map(str.casefold, names) else each.name)
    files = [WrittenFile(name, each.content) for name, each in zip(names, chain, strict=True)]
    return [*map(_extending, files, names[1:]), *files[-1:]]


def _extending(file: WrittenFile, parent: str) -> WrittenFile:
    if extended_by(PlacedDocument(file)) == parent:
        return file
    text = file.text
    root = yaml.compose(text, yaml.BaseLoader)
    for key, value in root.value if root else ():
        if key.value == "extends":
            return file._replace(
                content=f"{text[: value.start_mark.index]}{parent}{text[value.end_mark.index :]}".encode()
            )
    raise InputError("extends no other file", file.name)


def starting_point(policy: Policy, chain: Chain) -> Chain:
    """What a draft of this policy starts as: its own files, or else a file that extends it or spells it out."""
    if chain:
        return side_by_side(chain)
    name = file_name(f"{policy.name}.yaml")
    if policy.name in shipped_names() and not policy.extends:
        own = policy.name.replace("credit-", "our-")
        text = yaml.safe_dump({"policy": own, "title": policy.title, "extends": policy.name}, sort_keys=False)
        return [WrittenFile(f"{own}.yaml", text.encode())]
    stated = policy.model_dump(
        include={"version", "title", "require_attributes", "evidence", "monitoring"}, exclude_none=True
    )
    rules = [each.model_dump(exclude={"limit_from"}, exclude_defaults=True) for each in policy.rules]
    text = yaml.safe_dump({"policy": policy.name, **stated, "rules": rules}, sort_keys=False, allow_unicode=True)
    return [WrittenFile(name, text.encode())]
