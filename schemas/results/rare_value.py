"""What measuring tells its user, and keeps out of the bundle."""

from fairpolicy.core.messages import Message, Spelling, spelt
from fairpolicy.schemas.base import Model


class RareValue(Model):
    """A label that so few rows hold that it may be a slip, with a person's name in it. It is not stored."""

    column: str
    place: str
    stored_as: str

    def text(self, spelling: Spelling) -> str:
        template = (
            "{place}, column {column!q}: a rare value is stored as {stored_as!q}."
            " Correct it or, if it is real, give {@confirm_value:{column}=VALUE}."
        )
        return spelt(Message(template, **vars(self)), spelling)
