"""Confirming that scored rows are exactly the held-out side of a split."""

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.sources.base import NOT_APPLICATIONS
from fairpolicy.schemas.evidence import REPEATS, Counts, Evidence
from fairpolicy.schemas.split import Headcount, Split


def confirm_held_out(evidence: Evidence, ids: str | None, split: Split, file: str) -> None:
    """Raises unless the fingerprint of the ids, the outcomes and the groups are those of the manifest."""
    expected = split.held_out.counts.rows
    others = (each.rows for each in evidence.rows.left_out if each.reason in (REPEATS, *NOT_APPLICATIONS))
    applications = evidence.rows.read - sum(others)
    if ids == split.training.ids_sha256:
        cause = "they are its training rows"
    elif applications != expected:
        cause = f"there are {applications:,.0f} applications, and {expected:,} were held out"
    elif ids != split.held_out.ids_sha256:
        cause = f"there are {expected:,} rows, but the ids in {quoted(split.id_column)} are not the same"
    elif not (cause := _other_counts(evidence, split)):
        return
    remedy = f"Score all of {split.held_out.data.source}, and nothing else"
    raise DataError(f"these are not the held-out rows of the split: {cause}. {remedy}", file)


def _other_counts(evidence: Evidence, split: Split) -> str:
    """The right ids prove little if outcomes or groups were changed, or some rows have lost their decision."""
    measured = evidence.settings.columns
    pairs: list[tuple[str, Counts | None, Headcount]] = [("in all", evidence.overall.counts, split.held_out.counts)]
    groupings = {name_key(each.name): each for each in measured.groupings}
    attributes = {name_key(each.name): each for each in evidence.attributes}
    for grouping in split.columns.groupings:
        twin = groupings.get(name_key(grouping.name))
        if twin is None or [part.edges for part in twin.parts] != [part.edges for part in grouping.parts]:
            continue
        found = {name_key(group.name): group.counts for group in attributes[name_key(grouping.name)].groups}
        unknown = {value for part in twin.parts for value in measured.unknown_values(part.column)}
        for name, held_out in split.held_out.groups.get(grouping.name, {}).items():
            # One of the two may store a group of one or two people as a rare value, and the other by its name.
            if unknown.isdisjoint(name_key(name).split(" + ")) and (held_out.rows > 2 or name_key(name) in found):
                pairs.append((f"in {quoted(name)}", found.get(name_key(name)), held_out))
    compared = {"good": "good payers", "bad": "bad payers"} if measured.has_outcomes else {"rows": "applicants"}
    for where, counts, held_out in pairs:
        for field, words in compared.items():
            number = getattr(counts, field, 0)
            if number != getattr(held_out, field):
                return f"{number:,.0f} {words} are measured {where}, and {getattr(held_out, field):,} were held out"
    return ""
