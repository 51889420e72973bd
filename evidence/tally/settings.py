"""Refusing column settings with which no tally can be made."""

from fairpolicy.core.errors import SettingError
from fairpolicy.core.formatting import suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.schemas.columns import Columns, Selection


def require_complete(columns: Columns, *, decisions: bool = True) -> None:
    """Refuses column settings that do not say enough, or that name a column which nothing reads."""
    require_usable(columns)
    if decisions and not columns.has_decisions:
        raise SettingError("say where the decision is: {@approved:COL=VALUE}, or {@score:COL} with {@cutoff:X}")
    require_unknown_read(columns)


def require_unknown_read(columns: Columns) -> None:
    for column, _ in map(Selection.parse, columns.unknown):
        if name_key(column) not in map(name_key, columns.names_read):
            cause = "{@unknown} names {column!q}, but no other setting does. {hint}"
            raise SettingError(cause, column=column, hint=suggestion(column, columns.names_read))


def require_usable(columns: Columns) -> None:
    if columns.score and not columns.score_means:
        raise SettingError("say what the score means: {@score_means:repay}, default, points or risk")
    if not columns.score and (columns.score_means or columns.cutoff is not None):
        raise SettingError("{@cutoff} and {@score_means} need the score's column: give {@score:COL}")
    if columns.score and columns.odds and not columns.score_is_points:
        raise SettingError("{@odds} turns points into probabilities, so it goes with {@score_means:points} or risk")
    if columns.weight_means and not columns.weight:
        raise SettingError("{@weight_means} needs the weights' column: give {@weight:COL}")
    if columns.weight_means == "outcomes" and not columns.has_outcomes:
        raise SettingError("{@weight_means:outcomes} needs the outcomes: give {@good_payer:COL=VALUE}")
    if bool(columns.opened) != bool(columns.matures_after):
        raise SettingError("{@opened:COL} and {@matures_after:MONTHS} go together")
    if columns.id and columns.count:
        raise SettingError("a row with {@count} stands for several applicants, so it has no {@id}. Give one of the two")
    if not columns.groups and not columns.group_probabilities:
        raise SettingError("name at least one protected attribute: {@groups:COL}, or {@groups:COL:25,62} for bands")
