"""What a reader must know to weigh the candidates."""

from collections.abc import Iterator

from fairpolicy.engine.judge import overall_outcome
from fairpolicy.engine.messages.caveats import notes_on_evidence
from fairpolicy.evidence.sources.base import NOT_APPLICATIONS
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.results.remediation import Remedies


def notes_on_search(remedies: Remedies, evidence: Evidence, has_outcomes: bool, *, cut_short: bool) -> Iterator[Note]:
    request, present, candidates, columns = (
        remedies.request,
        remedies.present,
        remedies.candidates,
        evidence.settings.columns,
    )
    best, passes = candidates[0], present and present.outcome == "pass"
    recorded = bool(columns.approved or columns.declined)
    undecided = [each for each in evidence.rows.left_out if each.reason not in NOT_APPLICATIONS]
    applies = {
        "legally-risky": request.per_group,
        "no-group-cutoffs": request.per_group and not any(each.cutoffs for each in candidates),
        "search-cut-short": cut_short,
        "passes-already": passes,
        "passes-searched-rules": present
        and not passes
        and overall_outcome(remedies.aimed_at(present.results)) == "pass",
        "no-limit-to-meet": not remedies.aimed_at(best.results),
        "margin-not-kept": best.margin is not None and best.margin < request.margin,
        "approval-rates-alone": columns.has_outcomes and not has_outcomes,
        "unscored": evidence.rows.without_score,
        "recorded-decisions-win": recorded and not undecided,
        "recorded-decisions-win-and-left-out": recorded and undecided,
    }
    fields = {"no-group-cutoffs": {"attribute": request.per_group}, "unscored": {"rows": evidence.rows.without_score}}
    yield from (Note(code=code, fields=fields.get(code, {})) for code, does in applies.items() if does)
    yield from notes_on_evidence(evidence)
