"""When two spellings mean the same name or value."""

import re
import unicodedata

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)(?:\.0+|,0{1,2})")
_YES_OR_NO = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
_FLAGS = {"yes": "1", "no": "0"}
NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "."})


def tidy(text: str | None) -> str:
    """Without stray spaces, and with 1 for 1.0."""
    tidied = " ".join(unicodedata.normalize("NFC", text or "").split())
    whole = _WHOLE_NUMBER.fullmatch(tidied)
    return whole[1] if whole else tidied


def name_key(text: str | None) -> str:
    """Equal for two spellings of one attribute or group."""
    folded = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return _YES_OR_NO.get(folded, folded)


def column_key(text: str) -> str:
    """Equal for two spellings of one column's name."""
    return tidy(text).casefold()


def flag_key(text: str | None) -> str:
    """Equal for two spellings of one decision or outcome, where yes is also written 1."""
    key = name_key(text)
    return _FLAGS.get(key, key)


def is_blank(text: str | None) -> bool:
    """Whether a number, decision or outcome is missing. Not for groups: one may be called "None"."""
    return name_key(text) in NOT_AVAILABLE
