"""Policies as the files of a record."""

from collections.abc import Sequence
from typing import Any

from fairpolicy.engine.policy.written import Chain, WrittenFile, file_name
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


def written_files(chain: Chain, number: int = 1) -> dict[str, bytes]:
    """written-2-NAME is the file of policy-2.json, and written-2.1-NAME the first file that this extends."""
    return {_written_prefix(number, step) + each.name[-100:]: each.content for step, each in enumerate(chain)}


def read_written(ledger: Reader, record: Record, number: int = 1) -> list[WrittenFile]:
    chain: list[WrittenFile] = []
    while True:
        prefix = _written_prefix(number, len(chain))
        name = next((each for each in record.files if each.startswith(prefix)), None)
        if name is None:
            return chain
        chain.append(WrittenFile(file_name(name.removeprefix(prefix)), ledger.file(record, name)))


def _written_prefix(number: int, step: int) -> str:
    return f"written-{number}.{step}-" if step else f"written-{number}-"


def policy_content(policy: Policy) -> dict[str, Any]:
    """Equal for two policies that ask the same, whatever their names, wording or order of rules.

    A stored policy is read with today's model first, so a field that was added since has its default.
    """
    content = policy.model_dump(exclude={"name", "version", "title", "extends", "looser", "adopted_in", "rules"})
    wording = {"title", "on_breach", "source", "limit_from"}
    return content | {"rules": {rule.id: rule.model_dump(exclude=wording) for rule in policy.rules}}
