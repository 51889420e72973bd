"""What `remediate --format json` prints."""

from pydantic import Field

from fairpolicy.schemas.base import Model, Number


class Stakes(Model):
    """In any one currency or unit."""

    gain: Number = Field(gt=0, le=1e15)
    """On a loan that is repaid."""
    loss: Number = Field(gt=0, le=1e15)
    """On one that is not."""
