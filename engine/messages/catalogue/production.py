"""The words for what the monitor finds."""

from fairpolicy.engine.messages.catalogue.wording import Wording

PRODUCTION = {
    "nothing-measured": Wording("No fairness rule could be measured at the latest tick."),
    "no-breach": Wording("No rule that is watched is in breach."),
    "in-breach": Wording("{rule} has been in breach for {attribute} for {hours:,.4g} hours."),
    "breach-unconfirmed": Wording("The latest tick neither confirms that nor ends it."),
    "empty-quarter": Wording("Nothing was measured in {quarter}, so a dashboard has nothing to show."),
    "dashboard-published": Wording("The dashboard for {quarter} is published."),
    "dashboard-due": Wording("The dashboard for {quarter} is due by {due} UTC."),
    "dashboard-overdue": Wording(
        "The dashboard for {quarter} was due by {due} UTC, and is not published.",
        "Run `fairpolicy report dashboard --quarter {quarter}`.",
    ),
    "judged-at-release": Wording("The monitor watches gaps between groups. This rule is judged at release."),
    "log-without-outcomes": Wording(
        "No outcome is given.", "Give {@good_payer:COL=VALUE}, in the log or in {@outcomes:FILE}."
    ),
    "log-without-probabilities": Wording(
        "No probability is given.", "Give {@score:COL} with {@score_means:repay} or default."
    ),
    "log-without-attribute": Wording("It is not among the groups.", "Give {@groups:{name}}."),
    "empty-window": Wording("The log has no application in the last {hours:g} hours."),
    "no-labelled-day": Wording(
        "No full day in the last {days} has outcomes for {share:.0%} of its approved applicants."
    ),
    "too-few-to-watch": Wording("Fewer than two groups have the {needed:,.0f} {counted} that the limit needs."),
}
