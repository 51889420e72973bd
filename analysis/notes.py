"""The words for the notes of the analyses, by their code."""

from collections.abc import Iterable
from typing import TypeVar, cast

from fairpolicy.core.messages import Spelling, as_option
from fairpolicy.engine.messages.catalogue import CATALOGUE, in_words
from fairpolicy.engine.messages.catalogue.wording import Wording
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.results.alternatives import Alternatives
from fairpolicy.schemas.results.comparison import Comparison
from fairpolicy.schemas.results.remediation import Remedies, Reweighing

_RECORDED = (
    "A recorded decision wins over {@cutoff}. To measure a candidate, leave {@approved} and {@declined} out of"
    " the options and of fairpolicy.yaml"
)
_TEMPLATES = {
    "legally-risky": (
        "A cut-off per group decides by a protected attribute. In the US, 12 CFR 1002.6(b)(1) forbids using a"
        " prohibited basis to judge creditworthiness, so this is legally risky. A version that uses such cut-offs"
        " can be registered only with a named legal sign-off. This is not legal advice."
    ),
    "no-group-cutoffs": "No cut-offs per group of {attribute} come near the limits.",
    "search-cut-short": "The search per group reached its limit of work, so better cut-offs may exist.",
    "passes-already": "The present decisions already meet the rules.",
    "passes-searched-rules": "The present decisions already meet every rule that the search could aim at.",
    "no-limit-to-meet": "No limit that can be measured here depends on the cut-off, so the search had none to meet.",
    "margin-not-kept": "No cut-off keeps the margin for noise, so the cheapest may well fail on new data.",
    "approval-rates-alone": (
        "Outcomes are not known for both the approved and the declined, so the search went by approval"
        " rates alone, and accuracy and bad rates are left out."
    ),
    "unscored": "No cut-off can decide for the {rows:#applicant} without a score.",
    "recorded-decisions-win": f"{_RECORDED}.",
    "recorded-decisions-win-and-left-out": f"{_RECORDED}, and drop the rows left out here.",
    "unbalanced": "{group!q} has no {outcome} payer, so no weight can balance it.",
    "unweighted": "{attribute} is not known for {rows:#applicant, who keeps|applicants, who keep} a weight of 1.",
    "no-outcome-left-out": "Rows with no outcome are left out.",
    "one-sided-bundles": "{which} outcomes mostly for one decision, so the figures that this distorts are left out.",
    "approves-unknown": "A bad rate is left out where a cut-off approves applicants whose outcomes were never seen.",
    "no-profit": "Profit needs the outcomes of both the approved and the declined, which a bundle lacks.",
    "attribute-once": "{attribute} was measured only {when}.",
    "other-groups": "The gaps by {attribute} are not between the same groups: one bundle lacks {groups!j}.",
    "same-applicants": (
        "Both bundles count the same applicants, so noise is overstated: a change within it may still be real."
    ),
    "other-applicants": (
        "The bundles count different applicants, so a change may come from who applied and not from the model."
    ),
    "other-bins": "ECE is measured in {before:#bin} before and {after} after.",
    "paired": "Both are measured on the same applicants, so paired intervals leave out the noise that they share.",
    "not-scored-by-all": "{rows:#applicant lacks|applicants lack} one of the scores, and so cannot count for any.",
}
# These are also stored with a search, and shown on its pages.
_OF_A_SEARCH = {
    "sampled-rows": "The rows are too many to hold, so a random {share:.0%} of them were used: {rows:,.0f}.",
    "other-approval-rate": (
        "{score!q} has too many tied scores to approve {wanted:.1%}. It approves {reached:.1%},"
        " so its figures are not like for like."
    ),
    "stopped-budget": "The search ran out of its budget before it had tried everything.",
    "stopped-interrupted": "The search was stopped before it had tried everything.",
    "none-is-safe": "None passes with a margin for noise, so the cheapest may well fail on the held-out rows.",
    "trained-with-attribute": (
        "Some candidates use a protected attribute in training, though none sees one when it decides."
        " Show counsel such a method before you adopt it. This is not legal advice."
    ),
    "scores-as-given": (
        "Columns of scores are taken as they are. One from a model that was trained on these rows looks more accurate"
        " than it is, so give scores that were made out of fold."
    ),
    "outcomes-one-sided": (
        "Outcomes are known mostly for one decision, so the models learn from those applicants alone, and the AUC"
        " describes only them. A model that approves any of the others has no bad rate or profit."
    ),
    "no-split": "No split confirms that these are training rows, so no held-out rows are known to be untouched.",
    "takes-no-weights": "{learner} takes no sample weights, so it was trained without any, and not reweighed.",
    "weights-reversed": "The usual weights widened the gap, so they were tried in reverse, at negative powers.",
    "weights-do-not-help": "The weights widened the gap in reverse too, so no more powers were tried.",
    "choice-not-tried": "Number {number} was asked for but not tried, so the choice is the search's own.",
    "not-trained": "A candidate of the method {method} is left out, since the learner raised a {error}.",
}
_CATALOGUE = CATALOGUE | {code: Wording(template) for code, template in (_TEMPLATES | _OF_A_SEARCH).items()}

R = TypeVar("R", bound=Alternatives | Comparison | Remedies | Reweighing)


def with_notes(result: R, more: Iterable[Note] = (), spelling: Spelling = as_option) -> R:
    """With more notes, and all of them in words."""
    caveats = [*result.caveats, *more]
    notes = [in_words(each, spelling=spelling, catalogue=_CATALOGUE) for each in caveats]
    return cast(R, result.but(caveats=caveats, notes=notes))


def own_notes(caveats: Iterable[Note]) -> list[str]:
    """Those on how a search was made, in words."""
    return [in_words(each, catalogue=_CATALOGUE) for each in caveats if each.code in _OF_A_SEARCH]
