"""The body of a record that saves a draft of a policy."""

from fairpolicy.schemas.base import Model


class DraftSaved(Model):
    """Its files are the draft as it is written, and those that it extends."""

    draft: int | None
    """The record of the draft's first save, which is its number. Absent in that record itself."""
    name: str
    replaces: str | None
    """The name of the policy in force whose place it takes. Absent for one that is added."""
    follows: int | None
    """The latest adoption that its author knew of."""
