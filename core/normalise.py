"""When two spellings mean the same name or value, and when a text says nothing."""

import re
import unicodedata

from fairpolicy.core.errors import SettingError
from fairpolicy.core.messages import Setting

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)(?:\.0+|,0{1,2})")
_YES_OR_NO = {"y": "yes", "true": "yes", "n": "no", "false": "no"}
_FLAGS = {"yes": "1", "no": "0"}
_PLACEHOLDERS = ("todo", "to do", "tbd", "tbc")
_NO_NAME = re.compile(rf"yes|no|({'|'.join(_PLACEHOLDERS)}|pending)\b.*")
EXPORTED_NULL = "\\n"
"""How MySQL, PostgreSQL and Hive export a NULL, in small letters."""
NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", EXPORTED_NULL})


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


def is_written(text: str | None) -> bool:
    """Whether a reason or a passage says anything. Stored verdicts rest on this, so it does not change."""
    words = _bare(text)
    return not is_blank(words) and words not in _PLACEHOLDERS and any(map(str.isalnum, words))


def names_a_person(text: str | None) -> bool:
    return is_written(text) and not _NO_NAME.fullmatch(_bare(text))


def require_real(action: str, reason: str | None, **people: str | None) -> None:
    """What goes on the record in a person's name needs that name and a reason. `people` are by their setting."""
    lacking = [Setting(setting) for setting, name in people.items() if not names_a_person(name)]
    if lacking := lacking + [Setting("reason")] * (not is_written(reason)):
        raise SettingError(
            "{action} needs a real {lacking!j}, not a blank or a placeholder", action=action, lacking=lacking
        )


def _bare(text: str | None) -> str:
    return name_key(text).strip(" .-?!:_")
