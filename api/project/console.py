"""What a front end with screens needs besides: who is acting, and what may be shown with small groups hidden."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple, get_args

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.time import Moment, parse_period
from fairpolicy.evidence.bundle import parse_evidence
from fairpolicy.project.team import TeamMethods
from fairpolicy.schemas.records import kinds

if TYPE_CHECKING:
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.reports.record_lines import RecordLine
    from fairpolicy.reports.render.blocks import Block
    from fairpolicy.reports.screens import ShownImpact, ShownTrends, ShownVerdict, ShownVersion
    from fairpolicy.schemas.evidence import Evidence
    from fairpolicy.schemas.policy import Rule
    from fairpolicy.schemas.records.entry import Record
    from fairpolicy.schemas.results.drafts import DraftPreview
    from fairpolicy.schemas.results.status import ModelStatus
    from fairpolicy.schemas.results.team import RequestItem
    from fairpolicy.schemas.results.versions import ReviewItem


class Acting(NamedTuple):
    name: str
    role: str | None
    """Absent unless the ledger is a team's."""
    removals: int
    """How often they were removed before. What was theirs before a removal, such as a session, is so no more."""
    ledger_records: int


class ShownRequest(NamedTuple):
    item: RequestItem
    terms: list[tuple[str, str]]
    """Each with its label."""
    reviews: list[tuple[ReviewItem, ShownTrends | None]]
    """Those that it would clear and, while it is waiting, the breaches behind each."""
    version: ShownVersion | None
    impact: ShownImpact | None
    """Of an adoption that is waiting, if any verdict is on record."""
    seal: str
    """Stands for all that was shown, in `approve_as_shown`."""


class ShownModel(NamedTuple):
    status: ModelStatus
    strips: list[Block]
    trends: ShownTrends | None


class RecordLines(NamedTuple):
    lines: list[RecordLine]
    """Newest first."""
    has_older: bool


_CHANGES = ("the request", "the policy in force", "the version's evidence or standing", "what the monitor finds")


class ConsoleMethods(TeamMethods):
    def acting(self) -> Acting:
        """In whose name this project records. Raises RefusedError for somebody whom a team has not enrolled."""
        with self.ledger.read_if_any() as ledger:
            if ledger is None or not ledger.team.has_started:
                if self._signed_in is not None:
                    raise RefusedError("the ledger is not a team's, so nobody can sign in to it")
                return Acting(self.ledger.actor, None, 0, ledger.size if ledger else 0)
            from fairpolicy.registry.people import removals

            assert self.ledger.identity
            person, _ = self.ledger.identity.among(ledger.team)
            return Acting(person.name, person.role, removals(ledger, person), ledger.size)

    def shown_model(self, model: str, quarter: str | None = None) -> ShownModel:
        """With the trends of a quarter, by default the last that has data."""
        from fairpolicy.monitor.bank_status import read_bank_status
        from fairpolicy.reports.context.quarter import Quarter
        from fairpolicy.reports.screens import life_strips, shown_trends

        chosen, now = Quarter.parse(quarter) if quarter else None, self._now()
        with self.ledger.read() as ledger:
            found = read_bank_status(ledger, partial(self._in_force, ledger), now, only=model).models
            if not found:
                raise NotFoundError(f"no model {quoted(model)} is registered or monitored")
            trends = shown_trends(ledger, model, chosen, self._in_force(ledger, model), now)
            return ShownModel(found[0], life_strips(ledger, model, now), trends)

    def shown_version(self, model: str, version: str) -> ShownVersion:
        """It need not be registered."""
        with self.ledger.read() as ledger:
            return self._shown_version(ledger, model, version)

    def _shown_version(self, ledger: Reader, model: str, version: str) -> ShownVersion:
        from fairpolicy.registry.standing import assess
        from fairpolicy.reports.screens import shown_version

        now = self._now()
        return shown_version(ledger, assess(ledger, model, version, self._in_force(ledger, model), now), now)

    def shown_request(self, number: int) -> ShownRequest:
        from fairpolicy.registry.approvals import request_item
        from fairpolicy.reports.screens import shown_terms

        with self.ledger.read() as ledger:
            item = request_item(ledger, number, partial(self._standing_of, ledger), self._now())
            version = self._grounds(ledger, item)
            # The seal comes before the impact: policies that change after it are then refused.
            seal = ".".join(self._seal(ledger, item, version))
            is_open_adoption = (item.action, item.state) == ("adoption", "waiting")
            impact = self._impact_of_request(ledger, item) if is_open_adoption else None
            reviews = self._reviews_of_request(ledger, item) if item.action == "review" else []
            return ShownRequest(item, shown_terms(item), reviews, version, impact, seal)

    def _reviews_of_request(self, ledger: Reader, item: RequestItem) -> list[tuple[ReviewItem, ShownTrends | None]]:
        from fairpolicy.reports.screens import shown_review

        in_force, now = self._in_force(ledger, item.model), self._now()
        return [
            (each, shown_review(ledger, each, in_force, now) if item.state == "waiting" else None)
            for each in self._reviews(ledger, item.model)
            if each.review in (*item.terms["closes"], *item.terms["clears"])
        ]

    def _impact_of_request(self, ledger: Reader, item: RequestItem) -> ShownImpact | None:
        from fairpolicy.registry.adoptions import policies_in, policies_to_replace
        from fairpolicy.registry.policy_impact import impact_of_adopting
        from fairpolicy.reports.screens import shown_impact

        now, asked = self._now(), policies_in(ledger, item.request).release
        before = policies_to_replace(ledger, ledger.team.requests[item.request], now).release
        try:
            impact = impact_of_adopting(ledger, asked, before, now, item.model)
        except NotFoundError:  # no verdict is on record
            return None
        return shown_impact(ledger, impact)

    def shown_impact(self, preview: DraftPreview) -> ShownImpact | None:
        """That which `preview_draft` found, with the figures that a page may show."""
        from fairpolicy.reports.screens import shown_impact

        if preview.impact is None:
            return None
        with self.ledger.read() as ledger:
            return shown_impact(ledger, preview.impact)

    def _grounds(self, ledger: Reader, item: RequestItem) -> ShownVersion | None:
        """What an open request is decided on. A version can have a waiver without being registered."""
        if not (item.model and item.version) or (item.standing is None and item.state != "waiting"):
            return None
        return self._shown_version(ledger, item.model, item.version)

    def approve_as_shown(self, number: int, seal: str, *, reason: str | None = None) -> RequestItem:
        """As `approve`, but refuses if anything has changed since `shown_request` gave the seal."""
        from fairpolicy.registry.approvals import decide, request_item

        with self.ledger.write(create=False) as ledger:
            standing_of = partial(self._standing_of, ledger)
            item = request_item(ledger, number, standing_of, ledger.now)
            # `decide` has better words for one that is not waiting any more.
            for what, part in zip(_CHANGES, self._seal(ledger, item, self._grounds(ledger, item)), strict=True):
                if item.state == "waiting" and part not in seal.split("."):
                    raise RefusedError(f"{what} has changed since it was shown to you. Read it again before you decide")
            return decide(ledger, number, "approved", reason, standing_of)

    def _seal(self, ledger: Reader, item: RequestItem, version: ShownVersion | None) -> list[str]:
        """A part for each of _CHANGES."""
        standing, breaches = (version.standing.model_dump_json(), version.breaches) if version else ("", [])
        # A breach's figures move with each tick, and would never let an approval through.
        in_breach = f"breaches {sorted((it.rule, it.attribute or '', it.state) for it in breaches)}"
        parts = (item.hash, f"adoption {self._in_force(ledger, item.model).adoption}", standing, in_breach)
        return [sha256(each.encode()).hexdigest() for each in parts]

    def shown_review(self, review: int) -> tuple[ReviewItem, ShownTrends | None]:
        """With the breaches behind it, if there are any."""
        from fairpolicy.reports.screens import shown_review

        with self.ledger.read() as ledger:
            model = ledger.record(review).model
            for item in self._reviews(ledger, model):
                if item.review == review:
                    return item, shown_review(ledger, item, self._in_force(ledger, model), self._now())
        raise NotFoundError(f"there is no review {review}")

    def waivable_versions(self) -> list[tuple[str, str]]:
        """By model and version: those that are registered or checked, and each model's last in the monitor's log."""
        from fairpolicy.monitor.state.incidents import watched_models
        from fairpolicy.registry.waivers import NO_VERSION

        with self.ledger.read() as ledger:
            known = [it for it in ledger.records(kind=(kinds.REGISTRATION, kinds.VERDICT)) if it.version]
            for model in watched_models(ledger):
                known += ledger.records(kind=kinds.TALLY, model=model, last=1)
        found = dict.fromkeys((it.model, it.version or NO_VERSION) for it in known if it.model)
        return sorted(found, key=lambda each: each[0])

    def waivable_rules(self, model: str) -> list[Rule]:
        """Those in force that have a limit."""
        from fairpolicy.registry.waivers import can_be_waived

        with self.ledger.read() as ledger:
            in_force = self._in_force(ledger, model)
        rules = {rule.id: rule for policy in (*in_force.release, *in_force.monitor) for rule in policy.rules}
        return [each for each in rules.values() if can_be_waived(each)]

    def parse_bundle(self, content: bytes, name: str) -> Evidence:
        """The content of a bundle's file, whose `name` is for messages."""
        return parse_evidence(content, name)

    def shown_verdict(self, evidence: Evidence | int) -> ShownVerdict:
        """Of evidence, by the policies in force, or as it was judged in the record with this number."""
        from fairpolicy.reports.context.release import read_release
        from fairpolicy.reports.screens import as_recorded, shown_verdict

        if isinstance(evidence, int):
            with self.ledger.read() as ledger:
                return shown_verdict(as_recorded(ledger, _verdict_record(ledger, evidence)))
        with self.ledger.read_if_any() as reader:
            policies = self._required(reader, evidence.model.name)
        return shown_verdict(read_release(self.ledger, evidence, policies, self._in_force))

    def release_page(self, verdict: int) -> str:
        """The release report on the evidence in a verdict's record, as of today. Nothing is recorded."""
        from fairpolicy.registry.verdicts import stored_evidence
        from fairpolicy.reports.context.release import read_release
        from fairpolicy.reports.release import release_report
        from fairpolicy.reports.render.formats import as_html

        with self.ledger.read() as ledger:
            evidence = stored_evidence(ledger, _verdict_record(ledger, verdict))
            policies = self._required(ledger, evidence.model.name)
        return as_html(release_report(read_release(self.ledger, evidence, policies, self._in_force)))

    def record_lines(
        self,
        *,
        model: str | None = None,
        version: str | None = None,
        kind: Sequence[str] | None = None,
        outcome: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        holding: str | None = None,
        before: int | None = None,
        most: int = 50,
    ) -> RecordLines:
        """The last records that match, below the number `before`.

        `holding` is some text, in any case: in the entry, or in the name of whoever asked for it or approved it.
        """
        from fairpolicy.registry.requests import carried_out_for
        from fairpolicy.reports.record_lines import record_lines

        start, end = parse_period(since, until)
        with self.ledger.read() as ledger:
            search = partial(ledger.records, model=model, version=version, outcome=outcome, with_void=True)
            search = partial(search, since=start, until=end, before=before)
            found = {each.index: each for each in search(kind=kind, holding=holding, last=most + 1)}
            if holding and (signed := carried_out_for(ledger, holding, kind)):
                found |= {each.index: each for each in search(kind={*signed.values()}) if each.index in signed}
            last = [found[number] for number in sorted(found)[-most:]]
            return RecordLines(record_lines(ledger, last)[::-1], len(found) > most)

    def search_choices(self) -> dict[str, list[str]]:
        """The models, kinds and outcomes that `record_lines` can search for."""
        from fairpolicy.schemas.verdict import VerdictOutcome

        with self.ledger.read() as ledger:
            recorded = ledger.store.values("kind")
            # Ticks have the outcomes of a verdict. Tallies have none.
            outcomes = ledger.store.values("outcome", {*recorded} - {*kinds.ROUTINE_KINDS})
            outcomes = sorted({*outcomes, *get_args(VerdictOutcome)})
            return {"model": ledger.store.values("model"), "kind": recorded, "outcome": outcomes}

    def last_event(self) -> int:
        """The number of the last record that is not the monitor's routine."""
        with self.ledger.read() as ledger:
            events = {*ledger.store.values("kind")} - {*kinds.ROUTINE_KINDS}
            return ledger.store.positions({"kind": events}, last=1)[0]

    def record_line(self, index: int) -> RecordLine:
        from fairpolicy.reports.record_lines import record_lines

        with self.ledger.read() as ledger:
            return record_lines(ledger, [ledger.record(index)])[0]


def _verdict_record(ledger: Reader, index: int) -> Record:
    if (record := ledger.record(index)).kind != kinds.VERDICT:
        raise NotFoundError(f"record {index} is not a verdict")
    return record
