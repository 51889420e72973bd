"""A model version's way from registration to production and back, with its waivers and reviews."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from fairpolicy.core.errors import SettingError
from fairpolicy.core.strict_yaml import Document
from fairpolicy.core.time import Moment, parse_span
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
        from fairpolicy.registry.versions import load_registration, register

        if isinstance(registration, Mapping):
            text = json.dumps(dict(registration), default=_plain, ensure_ascii=False)
            loaded = load_registration(Document(text, "the registration"), self.folder)
        else:
            loaded = load_registration(Document.read(self._path(registration)), self._path(registration).parent)
        with self.ledger.write() as ledger:
            return register(ledger, loaded)

    def attach(self, model: str, version: str, file: StrPath, *, kind: AttachmentKind = "other") -> Attaching:
        """Attaches a document, for good. A later one of the same kind revises it, and both are kept."""
        from fairpolicy.engine.rules.model_documents import shortfall
        from fairpolicy.registry.versions import attach, load_attachment
        from fairpolicy.schemas.results.versions import Attaching

        attachment = load_attachment(self._path(file), kind)
        with self.ledger.write(create=False) as ledger:
            record = attach(ledger, model, version, attachment)
        unwritten = shortfall(kind, attachment.parsed or {}) if kind == "model-card" or kind == "datasheet" else None
        return Attaching(record=record, unwritten=unwritten or None)

    def promote(self, model: str, version: str, *, override: str | None = None, reason: str | None = None) -> Promotion:
        """Records that a version goes into production. The result is false where it is not in good standing.

        `override` names a person who promotes it in spite of that, for a `reason`.
        """
        from fairpolicy.registry.promotion import promote
        from fairpolicy.schemas.records.bodies import Override

        asked = None if override is None and reason is None else Override(by=override or "", reason=reason or "")
        required = self.policies()
        with self.ledger.write(create=False) as ledger:
            return promote(ledger, model, version, required, asked)

    def rollback(self, model: str, *, reason: str | None = None) -> Rollback:
        """Records a return to the last version in production that is still in good standing. False if there is none."""
        from fairpolicy.registry.promotion import roll_back

        required = self.policies()
        with self.ledger.write(create=False) as ledger:
            return roll_back(ledger, model, required, "No reason was given." if reason is None else reason)

    def versions(self, model: str | None = None) -> list[VersionSummary]:
        """The registered versions, with their latest verdicts."""
        from fairpolicy.registry.deployment_history import version_summaries

        with self.ledger.read() as ledger:
            return version_summaries(ledger, model)

    def standing(self, model: str, version: str | None = None) -> Standing:
        """A version's dossier and its standing today. By default that of the live version, or else of the newest."""
        from fairpolicy.registry.deployment_history import live_version
        from fairpolicy.registry.promotion import assess
        from fairpolicy.registry.versions import registration_of, registrations

        with self.ledger.read() as ledger:
            version = version or live_version(ledger, model) or registrations(ledger, model)[-1].version or ""
            registration_of(ledger, model, version)
            return assess(ledger, model, version, self.policies(), self._now()).standing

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
        approver: str,
        reason: str,
        attribute: str | None = None,
        worst: float | str | None = None,
        causes: str | Sequence[str] | None = None,
        expires: Moment | None = None,
        days: int | None = None,
        policy: Policies = None,
    ) -> WaiverStatus:
        """Lets one version miss one rule: by no more than `worst`, or for these `causes` of an inconclusive result."""
        from fairpolicy.registry.waivers import expiry, grant

        asked = {"model": model, "version": version, "rule": rule, "attribute": attribute, "worst": worst}
        signed = {
            "approver": approver.strip(),
            "reason": reason.strip(),
            "causes": [causes] if isinstance(causes, str) else causes,
        }
        policies, expires_at = self.policies(policy), expiry(expires, days, self._now())
        with self.ledger.write(create=False) as ledger:
            return grant(ledger, {**asked, **signed, "expires_at": expires_at}, policies)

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
        from fairpolicy.registry.reviews import review_items

        with self.ledger.read() as ledger:
            return [each for each in review_items(ledger, model) if closed or each.state == "open"]

    def close_review(self, *reviews: int, by: str, decision: ReviewDecision, reason: str) -> list[ClosedReviews]:
        """Records who decided what, and why. Only "cleared" lifts the hold on the version."""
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
