"""A model version's way from registration to production and back, with its waivers and reviews."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from fairpolicy.core.errors import NotFoundError, SettingError
from fairpolicy.core.strict_yaml import Document
from fairpolicy.core.time import INSTANT, Moment, parse_span
from fairpolicy.project.arguments import Policies, StrPath
from fairpolicy.project.base import ProjectBase

if TYPE_CHECKING:
    from fairpolicy.schemas.records.bodies import AttachmentKind
    from fairpolicy.schemas.records.entry import Record
    from fairpolicy.schemas.records.monitoring import ReviewDecision
    from fairpolicy.schemas.results.versions import (
        Attaching,
        ClosedReviews,
        LiveVersions,
        Promotion,
        ReviewItem,
        Rollback,
        Standing,
        VersionSummary,
        WaiverStatus,
    )


class VersionMethods(ProjectBase):
    def register(self, registration: StrPath | Mapping[str, Any]) -> Record:
        """Registers a version, from its YAML file or from that file's content. None of it can change afterwards."""
        from fairpolicy.registry.attachments import attach
        from fairpolicy.registry.registration_files import load_registration
        from fairpolicy.registry.versions import register

        if isinstance(registration, Mapping):
            text = json.dumps(dict(registration), default=_plain, ensure_ascii=False)
            loaded = load_registration(Document(text, "the registration"), self.folder)
        else:
            loaded = load_registration(Document.read(self._path(registration)), self._path(registration).parent)
        with self.ledger.write() as ledger:
            record = register(ledger, loaded.registration, loaded.checked)
            for document in loaded.documents:
                attach(ledger, loaded.registration.name, loaded.registration.version, document, again=False)
            return record

    def attach(self, model: str, version: str, file: StrPath, *, kind: AttachmentKind = "other") -> Attaching:
        """Attaches a document, for good. A later one of the same kind revises it, and both are kept."""
        from fairpolicy.engine.rules.model_documents import shortfall
        from fairpolicy.registry.attachments import attach, load_attachment
        from fairpolicy.schemas.results.versions import Attaching

        attachment = load_attachment(self._path(file), kind)
        with self.ledger.write(create=False) as ledger:
            record = attach(ledger, model, version, attachment)
        unwritten = shortfall(kind, attachment.parsed or {}) if kind == "model-card" or kind == "datasheet" else None
        return Attaching(record=record, unwritten=unwritten or None)

    def promote(self, model: str, version: str, *, override: str | None = None, reason: str | None = None) -> Promotion:
        """Records that a version goes into production. The result is false where it is not in good standing.

        `override` names a person who promotes it in spite of that, for a `reason`. In a team the first call makes a
        `request`, and is false. Once that is approved, a second call records the promotion.
        """
        from fairpolicy.registry.promotion import promote
        from fairpolicy.schemas.records.bodies import Override

        asked = None if override is None and reason is None else Override(by=override or "", reason=reason or "")
        with self.ledger.write(create=False) as ledger:
            return promote(ledger, model, version, self._in_force(ledger, model), asked)

    def record_live(self, model: str, version: str, *, since: Moment) -> Promotion:
        """Records that a version has been live since before the ledger began. In a team it goes as a promotion does."""
        from fairpolicy.registry.promotion import record_live

        with self.ledger.write(create=False) as ledger:
            return record_live(ledger, model, version, self._in_force(ledger, model), parse_span(since)[0])

    def rollback(self, model: str, *, reason: str | None = None) -> Rollback:
        """Records a return to the last version in production that is still in good standing. False if there is none."""
        from fairpolicy.registry.promotion import roll_back

        with self.ledger.write(create=False) as ledger:
            required = self._required(ledger, model)
            return roll_back(ledger, model, required, "No reason was given." if reason is None else reason)

    def versions(self, model: str | None = None) -> list[VersionSummary]:
        """The registered versions, by model and then oldest first, each with its standing today."""
        from fairpolicy.registry.deployment_history import production_history
        from fairpolicy.registry.standing import assess, version_summary
        from fairpolicy.registry.versions import registrations

        with self.ledger.read() as ledger:
            in_force, now, found = cache(partial(self._in_force, ledger)), self._now(), []
            history = cache(partial(production_history, ledger))
            for record in sorted(registrations(ledger, model), key=lambda each: each.model or ""):
                name = record.model or ""
                assessed = assess(ledger, name, record.version or "", in_force(name), now, history(name))
                found.append(version_summary(assessed.standing, record.event_at))
            return found

    def standing(self, model: str, version: str | None = None) -> Standing:
        """A version's dossier and its standing today. By default that of the live version, or else of the newest."""
        from fairpolicy.registry.deployment_history import live_version
        from fairpolicy.registry.standing import assess
        from fairpolicy.registry.versions import registration_of, registrations

        with self.ledger.read() as ledger:
            version = version or live_version(ledger, model) or registrations(ledger, model)[-1].version or ""
            registration_of(ledger, model, version)
            return assess(ledger, model, version, self._in_force(ledger, model), self._now()).standing

    def live_at(self, model: str, at: Moment) -> LiveVersions:
        """What was in production on a day or at a time, and on which verdict."""
        from fairpolicy.registry.deployment_history import live_during, production_history, what_was_live
        from fairpolicy.registry.versions import registrations
        from fairpolicy.schemas.results.versions import LiveVersions

        with self.ledger.read() as ledger:
            registrations(ledger, model)
            periods = live_during(production_history(ledger, model), *parse_span(at))
            return LiveVersions(model=model, live=[what_was_live(ledger, each) for each in periods])

    def grant_waiver(
        self,
        model: str,
        version: str,
        *,
        rule: str,
        reason: str,
        approver: str | None = None,
        attribute: str | None = None,
        worst: float | str | None = None,
        causes: str | Sequence[str] | None = None,
        expires: Moment | None = None,
        days: int | None = None,
        policy: Policies = None,
    ) -> WaiverStatus:
        """Lets one version miss one rule: by no more than `worst`, or for these `causes` of an inconclusive result.

        In a team it is a request, and its approver is whoever signs that.
        """
        from fairpolicy.registry.waivers import expiry, grant

        asked = {"model": model, "version": version, "rule": rule, "attribute": attribute, "worst": worst}
        signed = {
            "approver": (approver or "").strip(),
            "reason": reason.strip(),
            "causes": [causes] if isinstance(causes, str) else causes,
        }
        named, expires_at = self.policies(policy) if policy else [], expiry(expires, days, self._now())
        with self.ledger.write(create=False) as ledger:
            in_force = self._in_force(ledger, model)
            policies = named or [*in_force.release, *in_force.monitor]
            return grant(ledger, {**asked, **signed, "expires_at": expires_at}, policies, in_force)

    def revoke_waiver(self, number: int, *, reason: str) -> Record:
        """Ends a waiver now. Verdicts that were recorded under it stay as they are."""
        from fairpolicy.registry.waivers import revoke

        with self.ledger.write(create=False) as ledger:
            return revoke(ledger, number, reason)

    def waivers(self, model: str | None = None) -> list[WaiverStatus]:
        """Those in force, and those that expired or were revoked."""
        from fairpolicy.registry.waivers import all_waivers

        with self.ledger.read() as ledger:
            return all_waivers(ledger, model, self._now())

    def reviews(self, model: str | None = None, *, closed: bool = False) -> list[ReviewItem]:
        """The open reviews and, with `closed`, the others too."""
        with self.ledger.read() as ledger:
            return [each for each in self._reviews(ledger, model) if closed or each.state == "open"]

    def assign_review(self, review: int, *, owner: str | None = None, due: Moment | None = None) -> Record:
        """Gives a review another owner, or an earlier date. It is due at the end of a day that is named."""
        from fairpolicy.registry.reviews import assign_review

        with self.ledger.write(create=False) as ledger:
            for item in self._reviews(ledger, None):
                if item.review == review:
                    return assign_review(ledger, item, owner, None if due is None else parse_span(due)[1] - INSTANT)
        raise NotFoundError(f"there is no review {review}. `fairpolicy review list` shows those that are open")

    def close_review(
        self, *reviews: int, decision: ReviewDecision, reason: str, by: str | None = None
    ) -> list[ClosedReviews]:
        """Records who decided what, and why. Only "cleared" lifts the hold on the version.

        In a team `by` is whoever acts, and clearing is a request.
        """
        from fairpolicy.registry.reviews import close_reviews

        with self.ledger.write(create=False) as ledger:
            return close_reviews(ledger, reviews, by, decision, reason)


def _plain(value: Any) -> Any:
    """A registration can never change, so nothing is stored as whatever `str` would make of it."""
    if hasattr(value, "tolist"):  # NumPy's and pandas' arrays and numbers
        return value.tolist()
    if isinstance(value, os.PathLike | date | Decimal):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    cause = "holds a {found}. Give text, numbers, dates, paths, lists and dicts"
    raise SettingError(cause, "the registration", found=type(value).__name__)
