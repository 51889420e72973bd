"""The pages that people read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairpolicy.core.errors import SettingError
from fairpolicy.core.strict_yaml import Document
from fairpolicy.project.arguments import Bundle, Policies, StrPath
from fairpolicy.project.base import ProjectBase

if TYPE_CHECKING:
    from typing import Literal

    from fairpolicy.reports.render.formats import PageFormat
    from fairpolicy.schemas.results.files import Report


class ReportMethods(ProjectBase):
    def report(
        self,
        evidence: Bundle,
        output: StrPath | None = None,
        *,
        page: Literal["release", "model-card", "datasheet"] = "release",
        previous: Bundle | None = None,
        text: StrPath | None = None,
        policy: Policies = None,
        format: PageFormat | None = None,
        record: bool = True,
    ) -> Report:
        """Writes a page about a release, and archives it in the ledger if its version is registered.

        A release report compares with `previous`, by default the ledger's previous version. A model card or a
        datasheet shows the prose that is attached, or else the draft in the file `text`.
        """
        from fairpolicy.engine.rules.model_documents import shortfall
        from fairpolicy.reports.archiving import save
        from fairpolicy.reports.context.release import read_release
        from fairpolicy.reports.model_documents import document_page
        from fairpolicy.reports.release import release_report
        from fairpolicy.schemas.model_documents import PROSE

        if (page != "release" and page not in PROSE) or format not in (None, "html", "markdown"):
            raise SettingError("{@page} is release, model-card or datasheet, and {@format} is html or markdown")
        name = f"{'release-report' if page == 'release' else page}.{'md' if format == 'markdown' else 'html'}"
        path = self._output(output or name, *map(self._data, (evidence, previous, text)), *self._policy_names(policy))
        before = None if previous is None else self._bundle(previous)
        bundle = self._bundle(evidence)
        policies = self.policies(policy, model=bundle.model.name)
        release = read_release(self.ledger, bundle, policies, self._in_force, before)
        ledger = self.ledger if record else None
        if page == "release":
            return save(release_report(release), path, format, release, ledger)
        draft = PROSE[page].content_of(Document.read(self._path(text))) if text else None
        prose = release.dossier.documents.get(page) if draft is None else draft
        saved = save(document_page(page, release, draft), path, format, release, ledger)
        return saved.but(has_prose=prose is not None, unwritten=shortfall(page, prose or {}) or None)

    def dashboard(
        self,
        quarter: str | None = None,
        output: StrPath = "dashboards",
        *,
        model: str | Sequence[str] | None = None,
        policy: Policies = None,
        record: bool = True,
    ) -> list[Report]:
        """Publishes a quarter of monitoring, by default the last that has ended, in a folder with an index.

        Its limits are those that the monitor watches, unless `policy` names others.
        """
        from fairpolicy.engine.policy.selection import watched_policies
        from fairpolicy.reports.context.quarter import Quarter
        from fairpolicy.reports.publishing import publish

        chosen = Quarter.parse(quarter) if quarter else Quarter.of(self._now()).before
        models = [model] if isinstance(model, str) else model or []
        with self.ledger.read() as ledger:
            in_force = self._in_force(ledger, models[0] if len(models) == 1 else None)
        policies = self.policies(policy) if policy else watched_policies(*in_force)
        return publish(self.ledger, self._path(output), chosen, models, policies, record=record)
