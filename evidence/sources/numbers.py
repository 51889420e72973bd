"""Numbers as people write them: 0,25 and 25% and $1,234.50. The patterns mean the same in every engine."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Meaning = Literal["decimal", "thousands"] | None

AMBIGUOUS = "^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
CURRENCIES = "$\u20ac\xa3\xa5\u20b9"
EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
"""From there on, a number of that type stands for several whole numbers."""
_SPACES = " \xa0\u202f\u2019"
_IGNORED = _SPACES + CURRENCIES
# 12€50 is not 1250, nor is "10 20" 1020: only a group of three digits goes on after a space.
_TWO_NUMBERS = f"[0-9][{_SPACES}]*[{CURRENCIES}][{_IGNORED}]*[0-9]|[0-9][{_SPACES}]+([0-9]{{1,2}}([^0-9]|$)|[0-9]{{4}})"


class Marks(NamedTuple):
    """What the mark means in 1,234 and in 1.234, the only forms that can be read in two ways. None refuses it."""

    comma: Meaning = None
    point: Meaning = "decimal"

    def refuses(self, ambiguous: str) -> bool:
        return (self.comma if "," in ambiguous else self.point) is None


STATED_MARKS = {"comma": Marks("decimal", "thousands"), "point": Marks("thousands", "decimal")}


def marks_with_semicolons(cells: Iterable[str]) -> Marks:
    """A semicolon file has decimal commas, unless its other numbers say otherwise."""
    decimals = (re.fullmatch(r"[+-]?\d+([.,])\d+ ?%?", cell.strip(f" \xa0{CURRENCIES}")) for cell in cells)
    seen = {found[1] for found in decimals if found and not re.match(AMBIGUOUS, found[0])}
    if seen == {"."}:
        return Marks()
    return STATED_MARKS["comma"] if seen == {","} else Marks("decimal", None)


def without_ambiguity(text: str, marks: Marks) -> str:
    """SQL for a text that keeps its meaning beside those of a file with other marks."""
    readings = {"decimal": f"{text} || '0'", "thousands": f"TRANSLATE({text}, ',.', '')", None: text}
    cases = (
        f"WHEN {text} LIKE '%{mark}___' AND REGEXP_MATCHES({text}, '{AMBIGUOUS}') THEN {readings[meaning]}"
        for mark, meaning in zip(",.", marks, strict=True)
    )
    return f"CASE {' '.join(cases)} ELSE {text} END"


def currency_in_text(text: str) -> str:
    """SQL for the place of a text's sign among the CURRENCIES, NULL where it has none."""
    signs = " ".join(f"WHEN {text} LIKE '%{sign}%' THEN {place}" for place, sign in enumerate(CURRENCIES))
    # A plain number is quicker to tell than the absence of each sign.
    return f"CASE WHEN TRY_CAST({text} AS DOUBLE) IS NULL THEN CASE {signs} END END"


def number_in_text(text: str, marks: Marks) -> str:
    """SQL for the number in a text, NULL where there is none or it is ambiguous."""
    plain = "TRY_CAST({} AS DOUBLE)".format
    grouped = "^[+-]?[1-9][0-9]{{0,2}}([{0}][0-9]{{3}})+([{1}][0-9]+)?%?$".format

    def matches(subject: str, pattern: str) -> str:
        return f"REGEXP_MATCHES({subject}, '{pattern}')"

    bare = f"TRANSLATE({text}, '\u2212{_IGNORED}''', '-')"
    with_comma = f"TRANSLATE({bare}, ',.', '.')"
    with_point = f"REPLACE({bare}, ',', '')"
    readings = {
        ",": {"decimal": with_comma, "thousands": with_point, None: "NULL"}[marks.comma],
        ".": {"decimal": with_point, "thousands": with_comma, None: "NULL"}[marks.point],
    }
    cases = {AMBIGUOUS.replace(".,", mark): reading for mark, reading in readings.items()}
    cases |= {
        "^[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+|%)?$": with_comma,
        "^[+-]?[0-9]*[.]?[0-9]+([eE][+-]?[0-9]+|%)?$": bare,
        grouped(",", "."): with_point,
        grouped(".", ","): with_comma,
    }
    rewritten = " ".join(f"WHEN {matches(bare, pattern)} THEN {reading}" for pattern, reading in cases.items())
    # Money has no three decimals, so $60,000 and 60.000 € are thousands unless that mark is known to be decimal.
    thousands = {STATED_MARKS["comma"]: ".", STATED_MARKS["point"]: ","}.get(marks, ".,")
    is_money = f"{matches(text, f'[{CURRENCIES}]')} AND {matches(bare, AMBIGUOUS.replace('.,', thousands))}"
    rewritten = f"WHEN {is_money} THEN TRANSLATE({bare}, ',.', '') {rewritten}"
    rewritten = f"WHEN {matches(text, _TWO_NUMBERS)} THEN NULL {rewritten}"
    # An exponent keeps 7% equal to 0.07, which dividing by 100 would not.
    careful = plain(f"REPLACE(CASE {rewritten} END, '%', 'e-2')")
    # The forms that are usual in this source come first, and spare nearly every row the patterns.
    quick = [plain(text)]
    if marks.point != "decimal":
        quick = [f"CASE WHEN {text} NOT LIKE '%.___%' OR {text} LIKE '0.%' THEN {plain(text)} END"]
    if marks.comma == "decimal":
        pointed = plain(f"REPLACE({text}, ',', '.')")
        quick.insert(0, f"CASE WHEN {text} NOT LIKE '%.%' THEN {pointed} END")
    percentage = plain(f"REPLACE({text}, '%', 'e-2')")
    quick.append(f"CASE WHEN {text} LIKE '%!%' ESCAPE '!' THEN {percentage} END")
    return f"COALESCE({', '.join(quick)}, CASE WHEN {text} NOT IN ('', 'NA') THEN {careful} END)"
