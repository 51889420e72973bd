"""Names, lists and numbers as every message and page writes them."""

from collections.abc import Iterable


def quoted(text: object, longest: int = 60) -> str:
    shown = str(text)
    return f'"{shown}"' if len(shown) <= longest else f'"{shown[:longest]}..."'


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [quoted(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them where none is near."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in valid}
    nearest = get_close_matches(wrong[:200].casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {quoted(by_folded[nearest[0]])}?"
    return f"Choose from {listed(by_folded.values(), most=20)}." if by_folded else "There is none to choose from."


def joined(phrases: list[str], most: int = 5, more: str = "more") -> str:
    shown = phrases if len(phrases) <= most else [*phrases[: most - 1], f"{len(phrases) - most + 1} {more}"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def limit_text(limit: float) -> str:
    if limit > 1 or limit == 0:
        return f"{limit:,.12g}"
    return f"{limit:.2f}" if round(limit, 2) == limit else f"{limit:.12g}"


def count(amount: float) -> str:
    return f"{amount:z,.0f}"


def signed(value: float, form: str) -> str:
    """With a plus or a minus, unless it shows as zero. `form` is as for `format`, such as ".1%"."""
    text = format(abs(value), form)
    return text if text == format(0.0, form) else format(value, f"+{form}")


def counted(amount: float, noun: str, plural: str = "") -> str:
    """By the number as it is shown, since weights make counts that are not whole."""
    number = count(amount)
    return f"{number} {noun if number == '1' else plural or noun + 's'}"


def hours_text(hours: float) -> str:
    """With their fraction, while they are few."""
    number = f"{hours:,.4g}" if hours < 1000 else f"{hours:,.0f}"
    return "1 hour" if number == "1" else f"{number} hours"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def beside_limit(value: float, limit: float | None) -> str:
    """Three decimals, or as many more as it takes not to look equal to a limit that it differs from."""
    is_count = value == int(value) or (abs(value) >= 10 and int(value) != limit)
    if limit is not None and (limit > 1 or limit == 0) and is_count:
        return f"{int(value):,}"
    decimals = next((each for each in range(3, 12) if round(value, each) != limit), 3)
    return f"{value:z.{decimals}f}"


def bound_text(bound: str | None, limit: float | None) -> str:
    """Such as "at most 0.05"."""
    return f"{bound.replace('_', ' ')} {limit_text(limit)}" if bound and limit is not None else "no limit"


def utility_text(measure: str, value: float) -> str:
    if measure != "profit":
        return f"{value:z.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z#.4g}"


def as_typed(number: float | None) -> float | None:
    """660 for 660.0, so that it prints as a user would type it."""
    return int(number) if number is not None and number == int(number) else number


def version_name(model: str | None, version: str | None) -> str:
    return " ".join(filter(None, (model, version)))


def rule_on(rule: str, attribute: str | None) -> str:
    return f"{rule} ({attribute})" if attribute else rule


def percentage_points(difference: float) -> str:
    """Of a difference between shares. It never shows as 0.0."""
    points = difference * 100
    return f"{points:.1f} percentage points" if points >= 0.05 else "under 0.1 percentage points"


def percent(share: float) -> str:
    return f"{share * 100:g}%"
