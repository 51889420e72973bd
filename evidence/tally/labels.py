"""From the values written in a column to decisions, outcomes and groups."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from hashlib import sha256
from itertools import pairwise
from typing import Any

from fairpolicy.core.errors import DataError, InputError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message, Setting
from fairpolicy.core.normalise import EXPORTED_NULL, flag_key, is_blank, name_key, tidy
from fairpolicy.schemas.columns import GroupColumn, Selection, preset_with
from fairpolicy.schemas.evidence import MOST_GROUPS

Found = Counter[Any]
"""The applicants with each value of a column, as the source gave it."""
_RARE, _AMONG = 2, 1000
TOTALS = frozenset({"total", "totals", "grand total", "subtotal", "sub-total", "overall", "sum", "summe", "gesamt"})
_LIKE_A_TOTAL = re.compile(r".* (sub-?)?totals?|totals? .*|all")


def written(value: Any) -> str:
    return "" if value is None or value != value else tidy(str(value))


def refuse_identifiers(column: str, distinct: int, rows: int, file: str) -> None:
    """An id is no label, and its values must reach neither a bundle nor a message."""
    if distinct > MOST_GROUPS or distinct == rows >= 5 or (distinct >= 20 and distinct > rows / 2):
        cause = (
            "has {distinct:,} different values in {rows:,} rows, so it looks like an id or a measurement. "
            "A column of labels has at most {most}, each shared by several applicants. "
            "To group by a number, give bands, such as {@groups:{column}:25,62}"
        )
        found = {"distinct": distinct, "rows": rows, "most": MOST_GROUPS, "column": column}
        raise DataError(Message(cause, **found), file, f"column {quoted(column)}")


def read_sides(
    found: Found,
    named: dict[str, str | None],
    file: str,
    unknown: Collection[str] = (),
    *,
    may_lack_a_side: bool = False,
) -> dict[Any, bool | None]:
    """Whether each value is favourable, unfavourable or neither. Direction is never guessed.

    `named` gives the favourable setting and then the unfavourable one, each with its COL=V text if given.
    """
    options = dict(zip((True, False), named, strict=True))
    selections = {side: Selection.parse(text) for side, option in options.items() if (text := named[option])}
    sides = {flag_key(value): side for side, each in selections.items() for value in each.values}
    keys = {value: "" if name_key(written(value)) in unknown else flag_key(written(value)) for value in found}
    shown = {keys[value]: keys[value] and written(value) for value in sorted(found, key=written, reverse=True)}
    unnamed = [key for key in shown if key not in sides and not is_blank(key)]
    column = next(iter(selections.values())).column

    def refuse(cause: str, side: bool, remedy: str) -> InputError:
        values = sorted(text or "(blank)" for text in shown.values())
        settings = {
            "given": Setting(options[side]),
            "other": Setting(options[not side]),
            "both": list(map(Setting, named)),
        }
        message = Message(
            f"{cause}. The values found are {{values!l}}. {remedy}",
            values=values,
            column=column,
            named=selections[side].values,
            **settings,
        )
        return DataError(message, file, f"column {quoted(column)}")

    for side, selection in selections.items():
        # With no value unaccounted for, a side that never occurs is a fact of the data, not a misspelling.
        suspect = bool(unnamed) or (side and len(selections) == 1)
        if suspect and not may_lack_a_side and shown.keys().isdisjoint(map(flag_key, selection.values)):
            if preset := preset_with(named.get("approved"), named.get("declined")):
                approvals, denials = (" or ".join(each.values) for each in selections.values())
                cause = f"the preset {preset} expects {approvals} for approved and {denials} for declined, and finds no"
                remedy = "If the file was recoded, say what means approved: {@approved:{column}=VALUE}"
                raise refuse(f"{cause} {{named!l}} here", side, remedy)
            remedy = "Correct {given} or, if it truly never occurs, give both {both!j}"
            raise refuse("{given} names {named!l}, which never occurs", side, remedy)
    if len(selections) == 1:
        (side,) = selections
        if len(unnamed) > 1:
            cause = "{given} leaves more than one other value, and their meaning is not guessed"
            raise refuse(cause, side, "Give {other:{column}=VALUE} too; the rest are then counted apart")
        sides |= dict.fromkeys(unnamed, not side)
    return {value: sides.get(key) for value, key in keys.items()}


def name_groups(found: Found, part: GroupColumn, unknown: set[str]) -> dict[Any, str | None]:
    """The group of each value, None where not known. Of several spellings, the commonest is kept."""
    if part.edges:
        return {None: None, **dict(enumerate(band_names(part.edges)))}
    spellings: Counter[str] = Counter()
    for value, rows in found.items():
        spellings[written(value)] += rows
    names: dict[str, str | None] = dict.fromkeys({"", EXPORTED_NULL, *unknown})
    for spelling in sorted(spellings, key=lambda each: (-spellings[each], each)):
        names.setdefault(name_key(spelling), spelling)
    return {value: names[name_key(written(value))] for value in found}


def rare_labels(
    found: Found, names: Mapping[Any, str | None], confirmed: Collection[str], among: int
) -> dict[str, str]:
    """What to store in place of each label that only one or two of many applicants hold: it may be a person's name."""
    applicants: Counter[str] = Counter()
    for value, count in found.items():
        applicants[names[value] or ""] += count
    rare = [name for name, count in applicants.items() if name and count <= _RARE and name_key(name) not in confirmed]
    # In the order of a hash, which tells nothing of the labels and does not depend on the order of the rows.
    rare.sort(key=lambda name: sha256(name_key(name).encode()).digest())
    return (
        {name: f"rare value {number}" for number, name in enumerate(rare, 1)}
        if max(among, found.total()) >= _AMONG
        else {}
    )


def is_total(label: str, *, loosely: bool) -> bool:
    """Whether it is what a spreadsheet calls a row that adds up the others. A table of counts is read `loosely`."""
    key = name_key(label).strip(" :*")
    return key in TOTALS or (loosely and bool(_LIKE_A_TOTAL.fullmatch(key)))


def band_names(edges: tuple[float, ...]) -> list[str]:
    def between(low: float, high: float) -> str:
        if not all(edge.is_integer() for edge in edges):
            return f"{low:.15g} to under {high:.15g}"
        return f"{low:.15g}" if high - low == 1 else f"{low:.15g} to {high - 1:.15g}"

    middle = [between(low, high) for low, high in pairwise(edges)]
    return [f"under {edges[0]:.15g}", *middle, f"{edges[-1]:.15g} and over"]
