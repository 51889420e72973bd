"""The first page: every model, the team, the policies in force, and whatever must not be missed."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import capitalised, counted, joined
from fairpolicy.core.time import to_the_minute
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.verify import break_texts
from fairpolicy.ledger.log.team import Team
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.adoptions import all_adoptions
from fairpolicy.registry.requests import who_acted
from fairpolicy.registry.stored_policies import stored_policies
from fairpolicy.reports.export import parts
from fairpolicy.reports.export.context import ExportedModel, page_name
from fairpolicy.reports.render.blocks import Banner, Block, Bullets, Heading, Page, Paragraph, TableCell
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import ExportFacts, Record
from fairpolicy.schemas.records.team import PersonChange

NEVER_LIVE = TableCell("None", muted=True)
_MOST_VOID = 200


def index_page(ledger: Reader, facts: ExportFacts, team: Team, models: Sequence[parts.Row]) -> Page:
    opening: list[Block] = [*_alarms(ledger, team), *parts.partial_notice(facts)]
    opening.append(
        Paragraph(
            "To find which version decided on some day, open its model, and then the version that was live."
            f" These pages do not prove themselves: {layout.INSTRUCTIONS} says how to verify the export."
        )
    )
    titles = ("Model", "Live version", "Since (UTC)", "Approved by", "Standing", "On record")
    opening += [*parts.table("Models", titles, models, most=None)] or [Paragraph("It holds no model.")]
    blocks = {"The team": _team(ledger, team), "Policies": _adoptions(ledger, facts)}
    return Page(parts.KIND, "Models and their history", parts.byline(facts), opening, parts.sections(blocks))


def model_row(model: ExportedModel) -> parts.Row:
    name = TableCell(model.name, link=layout.PAGES + page_name(model.name))
    numbers = {
        ("override", "overrides"): sum(each.by == "override" for each in model.periods),
        ("rollback", "rollbacks"): sum(each.by == "rollback" for each in model.periods),
        ("late record", "late records"): sum(each.by == "recorded late" for each in model.periods),
        ("waiver", "waivers"): sum(len(each.dossier.waivers) for each in model.versions.values()),
        ("alert", "alerts"): sum(each.incident.fired_at is not None for each in model.incidents),
        ("void record", "void records"): len(model.void),
    }
    notable = ", ".join(counted(number, *words) for words, number in numbers.items() if number)
    if not model.periods:
        return [name, NEVER_LIVE, "", "", "", notable]
    live = model.periods[-1]
    return [
        name,
        parts.version_link(model, live.version, layout.PAGES),
        to_the_minute(live.start),
        parts.approver_cell(model, live),
        parts.standing_cell(model.versions.get(live.version)),
        notable,
    ]


def _alarms(ledger: Reader, team: Team) -> Iterator[Block]:
    if team.void:
        headline = f"{counted(len(team.void), 'record counts', 'records count')} for nothing"
        yield Banner("fail", "Void", headline, "Each lacks a signature or an approval that it needs.")
        shown = [(ledger.record(index), team.void[index]) for index in [*team.void][:_MOST_VOID]]
        yield Bullets([f"Record {it.index} ({_about(it)}, in the name of {it.actor}): {why}." for it, why in shown])
    if breaks := break_texts(ledger.keys, team):
        headline = "The ledger carried on under a key for which nobody vouched"
        yield Banner("inconclusive", "Break", headline, "Somebody who took it over would leave the same trace.")
        yield Bullets(breaks)


def _about(record: Record) -> str:
    return " ".join(filter(None, (record.kind, record.model and "of", record.model, record.version)))


def _team(ledger: Reader, team: Team) -> Iterator[Block]:
    def row(record: Record) -> parts.Row:
        change, who = record.read(PersonChange), who_acted(ledger, record)
        is_signed = record.index > (team.started_in or record.index) and change.change != "recovered"
        return [
            parts.when(record.recorded_at, record.index),
            TableCell(change.person.name, change.person.role + ", a service" * change.person.service),
            TableCell(
                "BREAK: recovered" if change.change == "recovered" else capitalised(change.change), change.reason or ""
            ),
            TableCell(who.actor, "" if is_signed else "as stated"),
            who.approved_by or "",
        ]

    if team.has_started:
        yield Paragraph(f"From record {team.started_in} on, a promotion needs a second person's signature.")
    else:
        yield Paragraph("This is not a team's ledger. Each name in it is as stated by whoever ran the command.")
    rows = map(row, ledger.records(kind=kinds.PERSON))
    yield from parts.table("Who was enrolled when", ("When (UTC)", "Person", "Change", "By", "Approved by"), rows)


def _adoptions(ledger: Reader, facts: ExportFacts) -> Iterator[Block]:
    adoptions = [
        each
        for each in all_adoptions(ledger, facts.exported_at)
        if facts.scope.model in (None, each.model) or not each.model
    ]
    if not adoptions:
        yield Paragraph("None were adopted. Versions are judged by those that were configured at the export.")
    rows: Iterator[parts.Row] = (
        [
            parts.when(each.starts or facts.exported_at, each.record),
            TableCell(joined([*each.release, *each.monitor], 10), f"for {each.model or 'the whole bank'}"),
            TableCell(capitalised(each.state), "LOOSER" * bool(each.looser_than_shipped or each.looser_than_before)),
            TableCell(each.by, each.reason or ""),
            each.approved_by or TableCell("No second person", muted=True),
        ]
        for each in adoptions
    )
    yield from parts.table("Adoptions", ("From (UTC)", "Policies", "State", "Asked for by", "Approved by"), rows)
    for each in adoptions:
        policies = stored_policies(ledger, ledger.record(each.record))
        for than, found in (
            ("the shipped policies", each.looser_than_shipped),
            ("those before", each.looser_than_before),
        ):
            if found:
                yield Heading(f"Record {each.record} is looser than {than}")
                yield Bullets([f"{it.rule or 'Every rule'}: {_unnamed(it.change, policies)}." for it in found])


def _unnamed(change: str, policies: Sequence[Policy]) -> str:
    """A group is set aside for being small, and nothing here tells how small."""
    for policy in policies:
        without = policy.but(evidence=policy.evidence.but(set_aside=[]))
        for each in policy.evidence.set_aside:
            for named in loosenings([without.but(evidence=without.evidence.but(set_aside=[each]))], [without]):
                change = change.replace(named.change, f"a group of {each.attribute} is set aside")
    return change
