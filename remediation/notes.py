"""What a reader must know to weigh the candidates."""

from collections.abc import Iterator

from fairpolicy.engine.judge import overall_outcome
from fairpolicy.engine.notes import notes_on_evidence
from fairpolicy.remediation.judging import same_rules
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.remediation import Remedies

LEGAL_WARNING = (
    "A cut-off per group decides by a protected attribute. In the US, 12 CFR 1002.6(b)(1) forbids using a"
    " prohibited basis to judge creditworthiness, so this is legally risky. A version that uses such cut-offs"
    " can be registered only with a named legal sign-off. This is not legal advice."
)


def on_search(remedies: Remedies, evidence: Evidence, has_outcomes: bool, *, cut_short: bool) -> Iterator[str]:
    request, best, columns = remedies.request, remedies.candidates[0], evidence.settings.columns
    if request.per_group:
        yield LEGAL_WARNING
        if not any(each.cutoffs for each in remedies.candidates):
            yield f"No cut-offs per group of {request.per_group} come near the limits."
    if cut_short:
        yield "The search per group reached its limit of work, so better cut-offs may exist."
    if remedies.present and remedies.present.outcome == "pass":
        yield "The present decisions already meet the rules."
    elif (
        remedies.present
        and (now := same_rules(remedies.present.results, best.held_out))
        and overall_outcome(now) == "pass"
    ):
        yield "The present decisions already meet every rule that the search could aim at."
    if not best.held_out:
        yield "No limit that can be measured here depends on the cut-off, so the search had none to meet."
    if best.margin is not None and best.margin < request.margin:
        yield "No candidate keeps the margin for noise that was asked for, so the best may well fail on new data."
    if all(each.cutoff_outcome == "fail" for each in remedies.candidates) and any(
        (each.margin or 0) > request.margin for each in remedies.candidates
    ):
        yield "Some candidates met the limits only on the half that they were fitted to. Try a larger --margin."
    if columns.has_outcomes and not has_outcomes:
        yield (
            "Outcomes are not known for both the approved and the declined, so the search went by approval"
            " rates alone, and accuracy and bad rates are left out."
        )
    if evidence.rows.without_score:
        yield f"No cut-off can decide for the {evidence.rows.without_score:,.0f} applicants without a score."
    if columns.approved or columns.declined:
        yield (
            "A recorded decision wins over --cutoff. To measure a candidate, leave --approved and --declined out of"
            " the options and of fairpolicy.yaml"
            + (", and drop the rows left out here." * bool(evidence.rows.left_out))
        ).removesuffix(".") + "."
    yield from notes_on_evidence(evidence)
