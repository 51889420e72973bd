"""The words for what the monitor finds."""

from fairpolicy.core.formatting import hours_text
from fairpolicy.engine.messages.catalogue.wording import Wording

PRODUCTION = {
    "nothing-measured": Wording("No fairness rule could be measured at the latest tick."),
    "no-breach": Wording("No rule that is watched is in breach."),
    "in-breach": Wording(
        lambda rule, attribute, hours: f"{rule} has been in breach for {attribute} for {hours_text(hours)}."
    ),
    "breach-unconfirmed": Wording("The latest tick neither confirms that nor ends it."),
    "empty-quarter": Wording("Nothing was measured in {quarter}, so a dashboard has nothing to show."),
    "policies-in-force": Wording(
        "The policies that were named are not used: those in force are in record {record}.",
        "To try others, give {@backtest}.",
    ),
    "due": Wording("It is due by {due} UTC."),
    "overdue": Wording("It was due by {due} UTC."),
    "dashboard-published": Wording("The dashboard for {quarter} is published."),
    "dashboard-due": Wording("The dashboard for {quarter} is due by {due} UTC."),
    "dashboard-overdue": Wording(
        "The dashboard for {quarter} was due by {due} UTC, and is not published.",
        "Run `fairpolicy report dashboard --quarter {quarter}`.",
    ),
    "not-beyond-noise": Wording("That is within what chance gives: no running account is full."),
    "short-tick-by-tick": Wording("Tick by tick, {group!q} has fallen short of what the limit allows."),
    "breach-recurs": Wording(
        "It comes and goes, and whole days have been beyond the limit for longer than is allowed."
    ),
    "lost-rows-matter": Wording(
        "The rows that cannot be read could change the result, or are too many of one group.",
        "Correct them, and run `fairpolicy monitor set-log` with --from.",
    ),
    "no-sign-of-recovery": Wording("The groups in breach have no applicants of late, so nothing shows a recovery."),
    "attribute-not-in-log": Wording("The log has no column for {name}."),
    "attribute-not-watched": Wording("No rule can be judged for {name}."),
    "attribute-differs": Wording(
        "It is registered as {registered}, and watched as {watched}.", "Give {@groups:{registered}}."
    ),
    "rows-not-as-registered": Wording(
        "The setting {setting} is registered as {wanted}, and is now {watched}.", "Watch it as it is registered."
    ),
    "rows-not-as-in-breach": Wording(
        "The setting {setting} was {wanted} when the breach was found, and is now {watched}.",
        "Put it back, or have a review clear the incident.",
    ),
    "group-vanished": Wording(
        "{group!q} had {share:.1%} of the applicants. In the last {hours:#hour} it had {found:,.0f}, where"
        " about {expected:#was|were} expected, and the group was not known for {unknown:.1%} of applicants."
    ),
    "unreadable-rows": Wording(
        "Rows that cannot be read, and were left out: {rows:,} of {read:,}. The latest is in {place}, where {cause}."
    ),
    "too-many-unreadable": Wording("That is more than the {share:.1%} allowed, so the log is not judged."),
    "unreadable-log": Wording("The log is not judged. {cause}."),
    "unreadable-outcomes": Wording("The rules that need outcomes are not judged, and no day is tallied. {cause}."),
    "rules-not-watched": Wording(
        "The rules on scores, prices, amounts and overrides ({rules!j}) raise no alert.",
        "Run `fairpolicy evidence` and `fairpolicy check` on the log to judge them.",
    ),
    "segments-not-watched": Wording(
        "The segments of {by} are not watched: all applicants are judged together.",
        "To watch one, list it under `models` with its own `where`.",
    ),
    "only-rows-where": Wording("Only the rows where {where!j} are watched."),
    "log-without-outcomes": Wording(
        "No outcome is given.", "Give {@good_payer:COL=VALUE}, in the log or in {@outcomes:FILE}."
    ),
    "log-without-probabilities": Wording(
        "No probability is given.", "Give {@score:COL} with {@score_means:repay} or default."
    ),
    "log-without-attribute": Wording("It is not among the groups.", "Give {@groups:{name}}."),
    "empty-window": Wording(lambda hours: f"The log has no application in the last {hours_text(hours)}."),
    "no-labelled-day": Wording(
        "No full day in the last {days} has outcomes for {share:.0%} of its approved applicants.",
        "If outcomes have been delivered, check that their ids are written as in the log.",
    ),
    "no-scores": Wording("No score is given.", "Give {@score:COL} with {@score_means}."),
}
