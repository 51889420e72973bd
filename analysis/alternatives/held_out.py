"""Keeping the search away from a split's held-out side, so that it can still confirm the choice.

A manifest holds a fingerprint of each side's ids, and no ids. So it can confirm or recognise a whole side, not a row.
"""

from collections.abc import Sequence
from functools import cache

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.holdout.ids import fingerprint_ids, id_text
from fairpolicy.evidence.sources.base import Source
from fairpolicy.schemas.evidence import DataIdentity
from fairpolicy.schemas.split import Split


def confirm_training(source: Source, data: DataIdentity, named: Split | None, recorded: Sequence[Split]) -> str | None:
    """The hash of the split whose training side the rows are, if any.

    With a split that is named, all other rows are refused. Otherwise, those that are known to hold a held-out side.
    """
    ids = cache(lambda column: fingerprint_ids(source, column, once=True) if source.has_column(column) else None)

    def held_out_part(split: Split) -> str | None:
        found, sides = ids(split.id_column), (split.training, split.held_out)
        if found == split.held_out.ids_sha256 or data.sha256 == split.held_out.data.sha256:
            return "they are its held-out rows"
        is_whole = split.source is not None and data.sha256 == split.source.sha256
        if is_whole or (found and _distinct(source, split.id_column) == sum(each.counts.rows for each in sides)):
            return "they are as many as both of its sides, and so hold the held-out rows"
        return None

    if named:
        source.require([named.id_column])
        if ids(named.id_column) != named.training.ids_sha256:
            cause = held_out_part(named) or f"the ids in {quoted(named.id_column)} are not the same"
            raise RefusedError(
                Message(
                    "these are not the training rows of the split: {cause}. Search on all of {file}, and narrow it"
                    " with {@where} if need be",
                    cause=cause,
                    file=named.training.data.source,
                ),
                source.name,
            )
        return named.sha256
    for split in recorded:
        if found := held_out_part(split):
            raise RefusedError(
                Message(
                    "a split on record keeps these rows from any search: {cause}. Search on {file} or, if they are"
                    " the training side of another split, name that with {@split}",
                    cause=found,
                    file=split.training.data.source,
                ),
                source.name,
            )
    return next((each.sha256 for each in reversed(recorded) if ids(each.id_column) == each.training.ids_sha256), None)


def _distinct(source: Source, id_column: str) -> int:
    return int(source.run(f"SELECT COUNT(DISTINCT {id_text(source.column(id_column))}) FROM {source.relation}")[0][0])
