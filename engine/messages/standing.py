"""The phrases about a version's standing that commands and pages share."""

from collections.abc import Sequence

from fairpolicy.core.formatting import joined, rule_on
from fairpolicy.core.time import to_the_minute
from fairpolicy.engine.waivers import extent, until
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.results.versions import Period, Reproduction


def standing_word(good_standing: bool, waivers: Sequence[Waiver]) -> str:
    return "not good" if not good_standing else "good, with waivers" if waivers else "good"


def waiver_text(waiver: Waiver) -> str:
    rule = rule_on(waiver.rule, waiver.attribute)
    return f"{rule} {until(waiver)}, for {extent(waiver)}, by {waiver.approver_text} (record {waiver.record})"


def reproduction_text(reproductions: Sequence[Reproduction]) -> str:
    def text(each: Reproduction) -> str:
        who = each.by if each.independent else f"{each.by}, who made it"
        found = "agrees" if each else "DIFFERS" if each.same_data else "DIFFERS, on data with another hash"
        return f"{found} (record {each.record}, {who})"

    if not any(each.independent for each in reproductions):
        return "; ".join(["Not by anybody but the modeller", *map(text, reproductions)])
    return f"Measured again, it {joined([*map(text, reproductions)], 10)}"


def went_live_text(period: Period) -> str:
    """How, and on whose word."""
    how = {
        "override": f"OVERRIDE by {period.override.by}: {period.override.reason}" if period.override else "",
        "recorded late": f"recorded late, on {to_the_minute(period.recorded_at)} UTC",
    }.get(period.by, period.by)
    if period.approved_by:
        return f"{how} (record {period.record}), asked for by {period.actor} and approved by {period.approved_by}"
    return f"{how} (record {period.record}, {'as stated by ' * bool(period.override)}{period.actor})"


def hash_status(dossier: Dossier, key: str) -> str:
    return "checked" if key in dossier.checked_hashes else "stated, not checked"
