"""Why there is a gap, and whether it survives the legitimate explanations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Unpack

from fairpolicy.core.errors import SettingError
from fairpolicy.project.arguments import ColumnSettings, Policies, Several, StrPath
from fairpolicy.project.base import ProjectBase

if TYPE_CHECKING:
    from fairpolicy.investigations import Investigation


class InvestigationMethods(ProjectBase):
    def investigate(
        self,
        data: object = None,
        *,
        reference: Several | Mapping[str, str] = None,
        controls: Several = None,
        features: Several = None,
        contributions: str | None = None,
        model: str | None = None,
        model_version: str | None = None,
        policy: Policies = None,
        seed: int | None = None,
        output: StrPath | None = None,
        record: bool = True,
        progress: Callable[[float], None] | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> Investigation:
        """Compares each group with a reference, before and after `controls`, and splits each gap among `features`.

        `data` and `columns` are as for `measure`: for a version that is registered, what is not given here is as it
        was registered, and so are the `features`.
        With `contributions="shap_"`, the column `shap_income` holds the model's own contribution of `income`.
        `output` gets the page, which is archived in the ledger if the version is registered.
        """
        from fairpolicy.analysis.investigation.run import Request, investigate, references_named
        from fairpolicy.analysis.investigation.words import with_words
        from fairpolicy.analysis.rows import feature_columns, require_settings
        from fairpolicy.core.validation_errors import validated
        from fairpolicy.evidence.sources import open_source
        from fairpolicy.evidence.tally.selection import with_usual_id
        from fairpolicy.investigations import Investigation
        from fairpolicy.schemas.base import Note
        from fairpolicy.schemas.columns import GroupColumn
        from fairpolicy.schemas.evidence import ModelIdentity, Settings

        if data is None and (controls or features):
            raise SettingError("{@controls} and {@features} name columns, so give the data as a frame or a file")
        if bool(model) != bool(model_version):
            raise SettingError("{@model} and {@model_version} go together")
        has_data, dossier, bins = data is not None, self._dossier(model, model_version), None
        dossier = dossier if dossier and dossier.registration else None
        data, named = self._data_and_columns(data, columns)
        if dossier and (registration := dossier.registration):
            from fairpolicy.registry.registered_settings import as_registered

            given = {key for key, value in columns.items() if value is not None}
            named, bins = self._dated(as_registered(named, given, dossier, has_data=has_data)), registration.bins
        identity = validated(ModelIdentity, {"name": model, "version": model_version})
        settings = validated(Settings, {"columns": named, "bins": bins, "seed": seed})
        request = Request(
            references_named(reference), feature_columns(controls), feature_columns(features), contributions
        )
        path = None if output is None else self._output(output, data, *self._policy_names(policy))
        if path:
            from fairpolicy.reports.archiving import format_of

            format_of(path)
        policies, caveats = self.policies(policy, model=model), []
        registered = dossier.registration.features if dossier and dossier.registration and not request.features else []
        if model and not dossier and not request.features:
            caveats.append(Note.of("not-registered", model=model, version=model_version))
        if contributions and not ((request.features or registered) and named.score):
            raise SettingError("{@contributions} needs the {@score} that they add up to, and {@features:COL}")
        extra = [*request.controls, *request.for_drivers]
        require_settings(named, [*extra, *map(GroupColumn, registered)])

        wanted = dict.fromkeys([*named.names_read, *(each.column for each in extra)])
        source = open_source(data, list(wanted), named.column_names)
        source.progress, named = progress, with_usual_id(named, source, self._usual_id)
        if registered:
            request = request._replace(features=[GroupColumn(it) for it in registered if source.has_column(it)])
            if absent := [each for each in registered if not source.has_column(each)]:
                caveats.append(Note.of("features-absent", features=absent))
        found, evidence = investigate(source, settings.but(columns=named), request, policies, identity)
        found = with_words(found.but(caveats=[*found.caveats, *caveats]))
        if path:
            from fairpolicy.reports.archiving import save
            from fairpolicy.reports.context.release import read_release
            from fairpolicy.reports.investigation import investigation_page

            release = read_release(self.ledger, evidence, policies, self._in_force)
            page = save(investigation_page(found, release), path, None, release, self.ledger if record else None)
            found = found.but(page=page)
        return Investigation.model_construct(**vars(found))
