"""Policies as the files of a record."""

from collections.abc import Sequence
from typing import Any

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records.entry import Record


def policy_files(policies: Sequence[Policy]) -> dict[str, bytes]:
    return {_policy_file(number): each.model_dump_json(indent=2).encode() for number, each in enumerate(policies)}


def _policy_file(number: int) -> str:
    return f"policy-{number + 1}.json"


def stored_policies(ledger: Reader, record: Record) -> list[Policy]:
    names = map(_policy_file, range(len(record.files)))
    return [ledger.parsed(record, name, Policy) for name in names if name in record.files]


def policy_content(policy: Policy) -> dict[str, Any]:
    """Equal for two policies that ask the same, whatever their names, wording or order of rules.

    A stored policy is read with today's model first, so a field that was added since has its default.
    """
    content = policy.model_dump(exclude={"name", "version", "title", "extends", "looser", "adopted_in", "rules"})
    wording = {"title", "on_breach", "source", "limit_from"}
    return content | {"rules": {rule.id: rule.model_dump(exclude=wording) for rule in policy.rules}}
