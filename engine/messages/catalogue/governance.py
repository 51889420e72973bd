"""The words for the results of governance rules."""

from fairpolicy.core.formatting import counted, quoted
from fairpolicy.engine.messages.catalogue.wording import Wording

_ATTACH = "run `fairpolicy model attach {version} FILE --kind {kind}`."


def _setting(name: str, value: str) -> str:
    return f"{name}: {quoted(value, 200)}" if value else f'no "{name}"'


def _other_setting(setting: str, measured: str, registered: str) -> str:
    return f"The evidence has {_setting(setting, measured)}, and the registration has {_setting(setting, registered)}."


GOVERNANCE = {
    "unnamed-version": Wording(
        "The evidence names no model version.",
        "Register one with `fairpolicy model register FILE`, and give `fairpolicy evidence`"
        " its {@model} and {@model_version}.",
    ),
    "not-registered": Wording(
        "Version {version!q} of {model!q} is not registered.", "Run `fairpolicy model register FILE`."
    ),
    "as-registered": Wording(
        "The attributes, who counts and the cut-off are as registered, and so is the stated code hash."
    ),
    "attribute-left-out": Wording("The evidence leaves out the registered attribute {attribute!q}."),
    "other-bands": Wording("The evidence has the bands {measured!q}, not the registered {registered!q}."),
    "more-unknown": Wording("The evidence treats {values!l} of {column!q} as unknown, which is not registered."),
    "fewer-unknown": Wording("The evidence does not treat {values!l} of {column!q} as unknown, as registered."),
    "other-setting": Wording(_other_setting),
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
    "fewer-bins": Wording("The evidence has {measured:#score bin}, and the registration asks for {registered}."),
    "scores-of-another": Wording(
        "These very scores were measured before for {versions!j}, which has another artefact.",
        'Score the applications with this version. If it does give the same scores, register it with "same_scores_as".',
    ),
    "prohibited-input": Wording("The feature {feature!q} is named as a prohibited basis."),
    "attribute-as-input": Wording("The feature {feature!q} is one of the version's protected attributes."),
    "input-needs-sign-off": Wording(
        "The feature {feature!q} takes a legal sign-off.", 'Register a version with "legal_sign_off".'
    ),
    "no-prohibited-input": Wording(
        lambda features: f"No prohibited basis is named among its {counted(features, 'feature')}."
    ),
    "narrower-attributes": Wording("It is not tested on {attribute!q}, as {than} was."),
    "narrower-bands": Wording("Its bands merge groups of {attribute!q}, on which {than} was tested."),
    "narrower-unknown": Wording("It treats {values!l} of {column!q} as unknown, which {than} did not."),
    "narrower-setting": Wording(
        lambda setting, value, than: f"It has {_setting(setting, value)}, which is narrower than {than}."
    ),
    "narrower-needs-waiver": Wording(
        "A narrower test needs a waiver.", "Run `fairpolicy waiver grant {version} --rule {rule} --worst {worst}`."
    ),
    "no-narrower": Wording("It is tested on all that its split and the version before it were."),
    "search-on-record": Wording(lambda candidates: f"A search of {counted(candidates, 'candidate')} is on record."),
    "unfair-before": Wording("{versions!j} failed a fairness rule."),
    "fairness-waived": Wording("It has a waiver of {rules!j}."),
    "no-search": Wording(
        "No search for a fairer model is on record.",
        "Run `fairpolicy alternatives` with its {@model} and {@model_version}.",
    ),
    "no-search-needed": Wording("No fairness rule is waived, and none failed in the version before."),
    "no-waiver": Wording("No waiver is in force."),
    "waiver-days": Wording("The longest waiver in force, in record {record}, is for {days:#day}."),
    "after-training": Wording(
        "The evidence is on applications from {first} to {last}. The training data had ended by {ended}."
    ),
    "not-after-training": Wording(
        "The evidence is not confirmed as held out, nor dated after {ended}, by when the training data had ended.",
        "Score later applications and give `evidence` their {@date:COL}, or the held-out rows and their {@split}.",
    ),
    "mitigation-unexplained": Wording(
        "The mitigation {method!q} has no {missing}.", "Write that in a YAML file, and " + _ATTACH
    ),
    "mitigation-recorded": Wording("The mitigation {method!q} is recorded with {recorded}."),
    "no-retention": Wording("The ledger declares no retention period."),
    "short-retention": Wording(
        "The ledger declares {months:#month} of retention, less than {least:g}.",
        "Declare a longer period with `fairpolicy ledger retention`.",
    ),
    "retention": Wording(
        "Features, thresholds and mitigation settings are registered,"
        " and the ledger declares {months:#month} of retention."
    ),
    "no-split": Wording("The registration names no split.", "Make one with `fairpolicy split`, before training."),
    "not-held-out": Wording(
        "The evidence is not confirmed as held out.", "Score the held-out rows, and give `evidence` the {@split}."
    ),
    "other-split": Wording("The evidence is on the held-out side of another split than the registered one."),
    "trained-on-held-out": Wording("The registered training data holds the held-out rows."),
    "not-stratified": Wording(
        "The split is not stratified: {held_out:,.0f} of the {payers:#{outcome} payer} in {group!q} are held out,"
        " against {share:.0%} of all rows."
    ),
    "held-out": Wording(
        "The evidence is on the {rows:#held-out row} of the registered split, stratified by {strata!j}."
    ),
    "no-document": Wording(
        "No {name} is attached.", "Fill in the {kind}.yaml that `fairpolicy init` writes, and " + _ATTACH
    ),
    "unwritten-sections": Wording("{shortfall}", "Write what is missing, and " + _ATTACH),
    "document-written": Wording("The {name} is attached, with all {sections} sections written."),
}
