"""All the pages of an export, by their names in the archive."""

from collections.abc import Callable, Iterator

from fairpolicy.core.errors import InputError
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.opened import CONFIGURED_POLICIES
from fairpolicy.ledger.log.records import BrokenError
from fairpolicy.ledger.log.team import Team
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.adoptions import adopted_policies
from fairpolicy.reports.export import parts
from fairpolicy.reports.export.context import ExportedModel, page_name
from fairpolicy.reports.export.index_page import NEVER_LIVE, index_page, model_row
from fairpolicy.reports.export.model_page import model_page
from fairpolicy.reports.export.version_page import version_page
from fairpolicy.reports.render.blocks import TableCell
from fairpolicy.reports.render.formats import as_html
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import ExportFacts

_WITH_A_PAGE = (kinds.REGISTRATION, *kinds.PRODUCTION_KINDS, kinds.TICK, kinds.TALLY, kinds.INCIDENT, kinds.LAPSE)


def export_pages(
    configured: Callable[[str], PolicySet], ledger: Reader, facts: ExportFacts, team: Team
) -> Iterator[tuple[str, bytes]]:
    """The `configured` policies apply where none are adopted. They go along, so that standing can be judged again."""
    names = [facts.scope.model] if facts.scope.model else ledger.store.values("model")
    void = [ledger.record(index) for index in team.void]
    rows: list[parts.Row] = []
    unadopted: dict[str, PolicySet] = {}
    for name in (each for each in names if ledger.latest(kind=_WITH_A_PAGE, model=each)):
        in_force = adopted_policies(ledger, name, facts.exported_at) or unadopted.setdefault(name, configured(name))
        model = ExportedModel(ledger, facts, name, in_force, [each.index for each in void if each.model == name])
        try:
            pages = {page_name(name): model_page(model)}
            pages |= {page_name(name, each.name): version_page(model, each) for each in model.versions.values()}
            rows.append(model_row(model))
        except BrokenError:
            raise
        except (InputError, KeyError):
            # One malformed record, which can never be removed, must not keep the whole ledger from its auditor.
            cause = TableCell("Unreadable", f"A record is malformed. See {layout.SPREADSHEET}", "fail")
            rows.append([name, "", "", "", cause, ""])
            continue
        yield from ((layout.PAGES + file, as_html(page).encode()) for file, page in pages.items())
    rows.sort(key=lambda row: row[1] == NEVER_LIVE)
    yield layout.INDEX, as_html(index_page(ledger, facts, team, rows)).encode()
    if unadopted:
        yield layout.POLICIES, CONFIGURED_POLICIES.dump_json(unadopted)
