"""A verdict as a page may show it. Every outcome stays as it was judged, and every figure is its own or is withheld."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.causes import is_measured
from fairpolicy.engine.messages.verdict import reworded
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.engine.rules.sufficiency import set_aside
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import FEWEST_PEOPLE
from fairpolicy.reports.suppression.figures import FIGURES, NOT_KNOWN, TOO_FEW, too_few
from fairpolicy.reports.suppression.redacted_view import (
    RedactedEvidence,
    ShownGroup,
    breach_among,
    is_on_support,
    scarcer_payers,
)
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Loosening, Policy, SetAside
from fairpolicy.schemas.verdict import Result, Verdict

_COUNTED = {"applicants": ("rows",), "good payers": ("good",), "bad payers": ("bad",)}
"""The figures that give the number of each. Any other number is given only where nothing of its group is withheld."""
_ON_PAIRS = ("reference-groups", "may-be-favoured")


class _Few:
    """Stands in a note for a count of fewer than ten."""

    def __format__(self, specification: str) -> str:
        return TOO_FEW


class _Some:
    """Stands in a note for a count that would give a withheld figure back."""

    def __format__(self, specification: str) -> str:
        return "some"


def segment_names(shown: RedactedEvidence) -> dict[str, str]:
    """Like a small group, a small segment is not named."""
    small = [name for name, each in shown.segments.items() if each.everybody.is_small]
    return {name: f"small segment {small.index(name) + 1}" if name in small else name for name in shown.segments}


def redacted_verdict(verdict: Verdict, shown: RedactedEvidence, policies: Sequence[Policy]) -> Verdict:
    by_name = {policy.name: policy for policy in policies}
    names = segment_names(shown)
    results = [
        _result(each, shown.segments[each.segment], by_name[each.policy]).but(segment=names[each.segment])
        if each.segment
        else _result(each, shown, by_name[each.policy])
        for each in verdict.results
    ]
    caveats = redacted_caveats(verdict.caveats, shown)
    applied = [each.but(looser=_looser(by_name[each.name], shown)) for each in verdict.policies]
    # A committee needs the finding, not what to type next.
    redacted = reworded(verdict.but(results=results, caveats=caveats, policies=applied), commands=False)
    return redacted.but(notes=list(dict.fromkeys(redacted.notes)))


def redacted_caveats(caveats: list[Note], shown: RedactedEvidence) -> list[Note]:
    notes = (_note(each, shown, each.fields.get("attribute")) for each in caveats)
    return [each for each in notes if each.code not in _ON_PAIRS or each.fields["groups"]]


def is_withheld(result: Result) -> bool:
    """Whether a redacted result had a figure."""
    return result.value is None and any(each.code.startswith("withheld") for each in result.statements)


def _looser(policy: Policy, shown: RedactedEvidence) -> list[Loosening]:
    """A group that is set aside is named only if the tables name it."""

    def setting_aside(*groups: SetAside) -> Policy:
        return policy.but(evidence=policy.evidence.but(set_aside=list(groups)))

    unnamed = {}
    for each in policy.evidence.set_aside:
        breakdown = shown.breakdown(each.attribute)
        if breakdown and name_key(each.group) not in {name_key(group.name) for group in breakdown.named}:
            for named in loosenings([setting_aside(each)], [setting_aside()]):
                unnamed[named.change] = f"a group of {each.attribute} with {TOO_FEW} applicants is set aside"
    return [each.but(change=unnamed.get(each.change, each.change)) for each in policy.looser]


def _result(result: Result, shown: RedactedEvidence, policy: Policy) -> Result:
    result = result.but(statements=[it for it in result.statements if not _is_hidden_tie(it, result, shown)])
    statements = [_note(each, shown, result.attribute) for each in result.statements]
    if too_few(_compared(result, shown, policy)):
        statements = list(_without_decisions(statements))
    # A page words a result from its statements alone. The rest could carry a name or a count.
    redacted = result.but(statements=statements, obstacles=[], rows_to_settle=None)
    if not is_measured(result) or result.value is None:
        return redacted
    if is_on_support(result):
        group = shown.group(result.attribute, result.groups[0])
        count = scarcer_payers(group.counts, result)
        if group.shows(count):
            return redacted
        why = _why_withheld([group], count)
        rest = (each for each in statements if each.code != "fewest-payers")
        return redacted.but(value=None, groups=[] if group.is_small else result.groups, statements=[*rest, why])

    # The figures that come after this note are those of the linear estimate.
    codes = [each.code for each in result.statements]
    linear_from = codes.index("linear-estimate") if "linear-estimate" in codes else len(codes)
    hidden = [at for at, code in enumerate(codes) if code == "figure" and statements[at].code != "figure"]
    covers_few = _any_compared_rests_on_few(result, shown, policy)
    # The interval of a failure is of its own pair, or of the large groups. Any other covers the small groups too.
    if hidden or (covers_few and result.outcome != "fail"):
        redacted = redacted.but(interval=None, statements=list(_without_size_of_margin(statements)))
    if hidden or covers_few:
        redacted = redacted.but(linear_interval=None)
    if any(at > linear_from for at in hidden):
        redacted = redacted.but(linear_value=None)
    if any(at < linear_from and result.statements[at].fields["side"] for at in hidden):
        redacted = redacted.but(value=None, marginal=False, groups=[])

    def is_shown(group: str, measure: str) -> bool:
        return shown.group(result.attribute, group).shows(measure)

    # A few people at the far end of a gap must not hide a breach between the groups that are shown.
    told = list(redacted.statements)
    for at in (each for each in reversed(hidden) if each < linear_from):
        if other := breach_among(result, shown.evidence, policy, result.statements[at].fields["measure"], is_shown):
            told[at + 1 : at + 1] = [Note.of("among-those-shown"), other]
    return redacted.but(statements=told)


def _is_hidden_tie(note: Note, result: Result, shown: RedactedEvidence) -> bool:
    """A tie would give a withheld figure back."""
    names = [*result.groups, *note.fields["others"]] if note.code == "tied" else []
    return not all(shown.group(result.attribute, name).shows(note.fields["measure"]) for name in names)


def _compared(result: Result, shown: RedactedEvidence, policy: Policy) -> float:
    """How many applicants a result is about."""
    breakdown = shown.breakdown(result.attribute) if result.attribute else None
    if breakdown is None:
        return float(shown.everybody.counts.rows_of())
    counts = AttributeCounts.of(breakdown.attribute)
    aside = set_aside(counts, policy.evidence)
    return float(sum(each.rows_of() for name, each in counts.groups.items() if name not in aside))


def _without_decisions(statements: Sequence[Note]) -> Iterator[Note]:
    """These notes have no figure, but tell how those compared were decided. Each keeps its place."""
    return (_twin(each) if each.code in ("one-decision", "calibration-of-one-side") else each for each in statements)


def _without_size_of_margin(statements: Sequence[Note]) -> Iterator[Note]:
    """The number of applicants that would settle a result follows from its figure and its interval."""
    return (Note.of("marginal") if each.code == "marginal-until" else each for each in statements)


def _any_compared_rests_on_few(result: Result, shown: RedactedEvidence, policy: Policy) -> bool:
    breakdown = shown.breakdown(result.attribute) if result.attribute else None
    if breakdown is None or not shown.withheld:
        return False
    aside = set_aside(AttributeCounts.of(breakdown.attribute), policy.evidence)
    return breakdown.any_rests_on_few(METRICS[result.metric].measures, aside)


def _why_withheld(groups: Sequence[ShownGroup], figure: str) -> Note:
    few = any(each.rests_on_few(figure) for each in groups)
    return Note.of("withheld" if few else "withheld-as-cover", figure=figure, fewest=FEWEST_PEOPLE)


def _twin(note: Note, **fields: object) -> Note:
    return Note(code=f"{note.code}-withheld", fields=fields | {"fewest": FEWEST_PEOPLE})


def _note(note: Note, shown: RedactedEvidence, attribute: str | None) -> Note:
    """The note itself, or a twin without the names and numbers that are withheld."""
    fields, rows = note.fields, shown.evidence.rows

    def group(name: str) -> ShownGroup:
        return shown.group(attribute, name)

    match note.code:
        case "figure" if fields["measure"] == "auc":
            return note if shown.shows_auc else Note.of("withheld", figure="auc", fewest=FEWEST_PEOPLE)
        case "figure":
            pair = [group(name) for name in fields["groups"]]
            is_shown = all(each.shows(fields["measure"]) for each in pair)
            return note if is_shown else _why_withheld(pair, fields["measure"])
        case "small-groups":
            return _small_groups(note, {name: group(name) for name in fields["sizes"]})
        case "one-group" if group(fields["group"]).is_small:
            return _twin(note)
        case "one-sided-outcomes" if any(group(name).withheld for name in fields["groups"]):
            return _twin(note, groups=[name for name in fields["groups"] if not group(name).is_small])
        case "missing-outcomes" if any(_hides_share(group(name)) for name in fields["shares"]):
            named = [name for name in fields["shares"] if not group(name).is_small]
            return _twin(note, groups=named, unnamed=len(fields["shares"]) - len(named), least=fields["least"])
        case "weak-proxy" if any(quoted(each.name) in fields["groups"] for each in _unnamed(shown, attribute)):
            return _twin(note)
        case "unknown-groups" if not group(NOT_KNOWN).shows("rows"):
            return _twin(note, percent=fields["percent"])
        case "not-known" if not group(NOT_KNOWN).shows("rows"):
            return _twin(note, attribute=attribute, few=group(NOT_KNOWN).is_small)
        case "set-aside" if not group(fields["group"]).shows("rows"):
            name = None if group(fields["group"]).is_small else fields["group"]
            return _twin(note, policy=fields["policy"], attribute=attribute, group=name, reason=fields["reason"])
        case "against-cutoff" if shown.withholds_overrides:
            return note.but(fields=fields | {"rows": _Some()})
        case "other-decisions" if shown.withholds_overrides or too_few(rows.against_cutoff, rows.without_score):
            return _twin(note, registered=fields["registered"])
        case code if code in _ON_PAIRS:
            small = {name_key(each.name) for each in _unnamed(shown, attribute)}
            return note.but(fields=fields | {"groups": [it for it in fields["groups"] if name_key(it) not in small]})
        case "not-stratified" if too_few(fields["payers"], fields["held_out"]) or shown.withheld:
            return _twin(note, outcome=fields["outcome"])
        case "marginal-until" if too_few(fields["rows"]):
            return Note.of("marginal")
        case _ if too_few(fields.get("rows", 0)):
            return note.but(fields=fields | {key: _Few() for key in ("rows", "size") if key in fields})
    return note


def _hides_share(group: ShownGroup) -> bool:
    """That of its loans which have an outcome."""
    return bool(group.withheld) or too_few(group.measured.counts.approved)


def _unnamed(shown: RedactedEvidence, attribute: str | None) -> list[ShownGroup]:
    breakdown = shown.breakdown(attribute)
    return breakdown.unnamed if breakdown else []


def _small_groups(note: Note, groups: dict[str, ShownGroup]) -> Note:
    counted, sizes = note.fields["counted"], note.fields["sizes"]
    figures = _COUNTED.get(counted, FIGURES)
    named = {name: each for name, each in groups.items() if not each.is_small}
    given = {name: sizes[name] for name, each in named.items() if each.shows(*figures) and not too_few(sizes[name])}
    if len(given) == len(groups):
        return note
    below = {name: FEWEST_PEOPLE if sizes[name] < FEWEST_PEOPLE else note.fields["least"] for name in named}
    return _twin(
        note,
        counted=counted,
        least=note.fields["least"],
        sizes=given,
        below={name: most for name, most in below.items() if name not in given},
        unnamed=len(groups) - len(named),
    )
