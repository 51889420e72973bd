"""People, requests and approvals. docs/ledger-format.md specifies when each counts."""

from operator import not_
from typing import Any, Literal

from pydantic import Field

from fairpolicy.schemas.base import Model, Sha256, is_none

Role = Literal["admin", "approver", "modeller", "operator", "reader", "console"]
Decision = Literal["approved", "rejected", "withdrawn"]


class Person(Model):
    name: str
    role: Role
    key: str | None = None
    """Their public key."""
    sign_in: str | None = None
    """The name under which they sign in to a console, which then signs for them."""
    service: bool = Field(default=False, exclude_if=not_)
    """A program, such as CI or the monitor."""


class PersonChange(Model):
    change: Literal["enrolled", "removed", "rotated", "recovered"]
    person: Person
    """As they are afterwards or, for a removal, as they were."""
    reason: str | None = Field(default=None, exclude_if=is_none)


class Signed(Model):
    """Under `signed` in the body of a team's record: the signature of its actor."""

    signature: str
    console: str | None = None
    """The console that signs for them."""


class Request(Model):
    """A record that waits for an approver. The model, version and files are those of the request's own record."""

    kind: str
    terms: dict[str, Any]
    """The body that it will have."""
    summary: str
    outcome: str | None = None


class Approval(Model):
    request: int
    request_hash: Sha256
    decision: Decision
    reason: str | None = None
