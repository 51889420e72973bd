"""The words for each note that a verdict can hold, by its code. Templates are those of `core.messages`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fairpolicy.core.formatting import joined, quoted
from fairpolicy.core.messages import Message, Spelling, as_option, spelt
from fairpolicy.engine.messages.results import describe_figure
from fairpolicy.schemas.base import Note


class Wording(NamedTuple):
    text: str | Callable[..., str]
    """A template, or a function of the note's fields."""
    command: str = ""
    """What to type next. A page for a committee leaves it out."""


_MORE_DATA = "Gather more data, merge groups, or set the group aside in the policy."
_MARGINAL = "This is marginal: the 95% interval crosses the limit"
_ATTACH = "run `fairpolicy model attach {version} FILE --kind {kind}`."


def _small_groups(counted: str, sizes: dict[str, float], least: float) -> str:
    groups = joined([f"{quoted(name)} has {int(size):,}" for name, size in sizes.items()])
    return f"Too few {counted}: {groups}, and {least:,g} are needed. {_MORE_DATA}"


def _one_sided(groups: list[str], side: str, approved: float, declined: float) -> str:
    others = f", and {len(groups) - 1} more like it" if len(groups) > 1 else ""
    return (
        f"Outcomes are known for {approved:.0%} of the approved and {declined:.0%} of the declined "
        f"(in {quoted(groups[0])}{others}), which distorts this figure. "
        f"Give outcomes for the {side} too, or weights that let those known stand for the rest."
    )


_FIGURES = {
    "figure": Wording(describe_figure),
    "fewest-payers": Wording("The fewest are {size:,} {counted}, in {group!q}."),
    "calibration-of-one-side": Wording("This is calibration among the {side}: few others, or none, have an outcome."),
    "marginal": Wording(f"{_MARGINAL}."),
    "marginal-until": Wording(
        _MARGINAL + ", and about {needed:,} applicants, in place of {rows:,.0f}, would settle it."
    ),
    "waived": Wording("Waived by {approver} {until}, for {extent} (record {record}): {reason}"),
    "not-waived": Wording("The waiver in record {record} {shortfall}."),
}

_REASONS = {
    "no-attribute": Wording("The evidence has no protected attribute.", "Make it again with {@groups:COL}."),
    "missing-attribute": Wording("The evidence has no attribute {name!q}.", "Make it again with {@groups:{name}}."),
    "no-group": Wording("There is no group to compare. Give data with at least two groups."),
    "one-group": Wording("There is only the group {group!q} to compare. Give data with at least two groups."),
    "unknown-groups": Wording(
        "The group is not known for {share:.1%} of applicants. A pass needs that share to be at most {percent:g}%."
    ),
    "no-outcomes": Wording("No outcome is known.", "Give data with repayment outcomes, and {@good_payer:COL=VALUE}."),
    "no-ranking": Wording("An AUC needs scores of both good and bad payers.", "Give {@score} and {@good_payer}."),
    "no-probabilities": Wording("No probability is known.", "Give {@score:COL} with {@score_means:repay} or default."),
    "one-decision": Wording("Every applicant compared was {decision}. Give data that holds the {other} too."),
    "one-sided-outcomes": Wording(_one_sided),
    "small-groups": Wording(_small_groups),
    "not-computable": Wording("It cannot be computed from these counts."),
    "judged-in-production": Wording("This rule is judged by the monitor, not at release."),
}

_CAVEATS = {
    "left-out": Wording("Left out, {rows:,.0f} of {read:,.0f} rows: {reason}."),
    "without-outcome": Wording("No outcome is known for {rows:,.0f} applicants, who count in approval rates alone."),
    "without-score": Wording("There is no score for {rows:,.0f} applicants, who count in neither calibration nor AUC."),
    "against-cutoff": Wording(
        "The recorded decision differs from the cut-off's for {rows:,.0f} applicants. The recorded one was used."
    ),
    "decided-by-cutoff": Wording("The cut-off decided for {rows:,.0f} applicants with no recorded decision."),
    "direction-confirmed": Wording(
        "The check that the score and decision run with the outcome was overridden by {@confirm_direction}."
    ),
    "weights-for-outcomes": Wording(
        "The weights in {column!q} are read as reject inference: approval rates count each applicant once. "
        "In the other figures, the {rows:,.0f} with an outcome give as much support as {size:,.0f} unweighted."
    ),
    "weights": Wording(
        "Every figure is weighted by {column!q}. "
        "The {rows:,.0f} applicants give as much support as {size:,.0f} unweighted."
    ),
    "estimated-groups": Wording(
        "The groups of {attribute} are estimated from probabilities, not known. "
        "The true gaps may be wider or narrower than these, by more than the intervals show."
    ),
    "not-known": Wording("{attribute} is not known for {rows:,.0f} applicants ({share:.1%}), who are not compared."),
    "set-aside": Wording("{policy} sets aside {group!q} of {attribute} ({rows:,.0f} applicants): {reason}."),
    "only-warnings": Wording("Every rule is only a warning, so nothing was required of the model."),
}

_FOR_FEW_PEOPLE = {
    "pooled": Wording("With small groups pooled:"),
    "withheld": Wording("The figure is withheld: it turns on fewer than {fewest} people."),
    "small-groups-withheld": Wording("Too few {counted} in {names!j}. " + _MORE_DATA),
    "one-sided-outcomes-withheld": Wording(
        "Outcomes are not known alike for the approved and the declined in {names!j}."
    ),
    "not-known-withheld": Wording("{attribute} is not known for fewer than {fewest} applicants, who are not compared."),
    "set-aside-withheld": Wording(
        "{policy} sets aside {group!q} of {attribute} (fewer than {fewest} applicants): {reason}."
    ),
}

_GOVERNANCE = {
    "unnamed-version": Wording(
        "The evidence names no model version.",
        "Register one with `fairpolicy model register FILE`, and give `fairpolicy evidence`"
        " its {@model} and {@model_version}.",
    ),
    "not-registered": Wording(
        "Version {version!q} of {model!q} is not registered.", "Run `fairpolicy model register FILE`."
    ),
    "as-registered": Wording("The attributes, bands, unknown values, cut-off and code hash are as registered."),
    "attribute-left-out": Wording("The evidence leaves out the registered attribute {attribute!q}."),
    "other-bands": Wording("The evidence has the bands {measured!q}, not the registered {registered!q}."),
    "more-unknown": Wording("The evidence treats {values!l} of {column!q} as unknown, which is not registered."),
    "fewer-unknown": Wording("The evidence does not treat {values!l} of {column!q} as unknown, as registered."),
    "unregistered-cutoff": Wording("The evidence has the cut-off {measured:.15g}, but none is registered."),
    "no-cutoff": Wording(
        "The evidence does not show that the cut-off was {registered:.15g}.",
        "Give it {@score} and {@cutoff:{registered}}.",
    ),
    "other-cutoff": Wording("The evidence has the cut-off {measured}, not the registered {registered}."),
    "other-score": Wording("The evidence's score means {measured}, not {registered} as registered."),
    "other-decisions": Wording(
        "The evidence names the registered cut-off {registered:.15g}, but of its recorded decisions {found!j}.",
        "Leave out {@approved} and {@declined} to measure the cut-off itself.",
    ),
    "no-code-hash": Wording(
        "The evidence has no code hash.", 'Give it {@code_hash}; the registered one is "{registered:.80}".'
    ),
    "other-code-hash": Wording(
        'The evidence has the code hash "{measured:.80}", not the registered "{registered:.80}".'
    ),
    "mitigation-unexplained": Wording(
        "The mitigation {method!q} has no {missing}.", "Write that in a YAML file, and " + _ATTACH
    ),
    "mitigation-recorded": Wording("The mitigation {method!q} is recorded with {recorded}."),
    "no-retention": Wording("The ledger declares no retention period."),
    "short-retention": Wording(
        "The ledger declares {months} months of retention, less than {least:g}.",
        "Declare a longer period with `fairpolicy ledger retention`.",
    ),
    "retention": Wording(
        "Features, thresholds and mitigation settings are registered,"
        " and the ledger declares {months} months of retention."
    ),
    "no-split": Wording("The registration names no split.", "Make one with `fairpolicy split`, before training."),
    "not-held-out": Wording(
        "The evidence is not confirmed as held out.", "Score the held-out rows, and give `evidence` the {@split}."
    ),
    "other-split": Wording("The evidence is on the held-out side of another split than the registered one."),
    "trained-on-held-out": Wording("The registered training data holds the held-out rows."),
    "not-stratified": Wording(
        "The split is not stratified: {held_out:,.0f} of the {payers:,.0f} {outcome} payers in {group!q} are held out,"
        " against {share:.0%} of all rows."
    ),
    "held-out": Wording(
        "The evidence is on the {rows:,} held-out rows of the registered split, stratified by {strata!j}."
    ),
    "no-document": Wording(
        "No {name} is attached.", "Fill in the {kind}.yaml that `fairpolicy init` writes, and " + _ATTACH
    ),
    "unwritten-sections": Wording("{shortfall}", "Write what is missing, and " + _ATTACH),
    "document-written": Wording("The {name} is attached, with all {sections} sections written."),
}

_PRODUCTION = {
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

CATALOGUE = _FIGURES | _REASONS | _CAVEATS | _FOR_FEW_PEOPLE | _GOVERNANCE | _PRODUCTION


def in_words(
    *notes: Note, spelling: Spelling = as_option, commands: bool = True, catalogue: Mapping[str, Wording] = CATALOGUE
) -> str:
    """By default as the command line shows them, which is also how they are stored."""
    sentences = []
    for note in notes:
        text, command = catalogue[note.code]
        sentences.append(text(**note.fields) if callable(text) else spelt(Message(text, **note.fields), spelling))
        if command and commands:
            sentences.append(spelt(Message(command, **note.fields), spelling))
    return " ".join(sentences)
