"""From applications to a verdict."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from fairpolicy.core.errors import SettingError, WriteError
from fairpolicy.core.files import new_files
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.judge import judge
from fairpolicy.frames import Evidence, Verdict
from fairpolicy.project.arguments import Bundle, ColumnSettings, Policies, StrPath
from fairpolicy.project.base import ProjectBase
from fairpolicy.schemas.evidence import ModelIdentity, Settings
from fairpolicy.schemas.results.rare_value import RareValue

if TYPE_CHECKING:
    from fairpolicy.schemas.results.files import RecordedSplit


class ReleaseMethods(ProjectBase):
    def split(
        self,
        data: object,
        *,
        output: StrPath,
        share: float = 0.3,
        seed: int = 0,
        held_out: object = None,
        policy: Policies = None,
        **columns: Unpack[ColumnSettings],
    ) -> RecordedSplit:
        """Holds out a stratified share before training, writes both sides to a folder, and records the split.

        With `held_out`, it records a split of your own, whose training side is `data`.
        """
        from fairpolicy.engine.policy.group_sizes import short_groups
        from fairpolicy.evidence.holdout import split
        from fairpolicy.registry.splits import record_split
        from fairpolicy.schemas.results.files import RecordedSplit
        from fairpolicy.schemas.split import MANIFEST_FILE

        (data, given), folder, policies = (
            self._data_and_columns(data, columns),
            self._path(output),
            self.policies(policy),
        )
        name = os.fspath(data) if isinstance(data, str | os.PathLike) else ""
        if not (0.01 <= share <= 0.99 and 0 <= seed < 2**53):
            raise SettingError("{@share} should be from 0.01 to 0.99, and {@seed} a whole number from 0")
        if folder.is_file():
            raise WriteError("is a file, and a split is written to a folder", folder)
        if os.path.isdir(name) and folder.resolve().is_relative_to(Path(name).resolve()):  # noqa: PTH112 (may be a URL)
            raise WriteError(f"is inside {name}, whose rows would then be read twice. Write to another folder", folder)
        id = given.id or self._usual_id
        if id is None:
            raise SettingError("a split needs the column that identifies an application: give {@id:COL}")
        strata = split.split_columns(given)
        source = split.open_applications(data, strata, id)
        with new_files(folder) as scratch:
            if held_out is None:
                suffix = ".parquet" if name.lower().endswith(".parquet") else ".csv"
                made = split.make_split(
                    source, strata, id, share, seed, scratch / f"training{suffix}", scratch / f"held-out{suffix}"
                )
            else:
                made = split.describe_own_split(
                    source, split.open_applications(self._data(held_out), strata, id), strata, id
                )
            (scratch / MANIFEST_FILE).write_bytes(made.as_bytes())
        with self.ledger.write() as ledger:
            record = record_split(ledger, made)
        return RecordedSplit(manifest=made, record=record.index, short_groups=[*short_groups(made, policies)])

    def measure(
        self,
        data: object = None,
        *,
        model: str | None = None,
        model_version: str | None = None,
        code_hash: str | None = None,
        split: StrPath | None = None,
        bins: int | None = None,
        seed: int | None = None,
        output: StrPath | None = None,
        progress: Callable[[float], None] | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> Evidence:
        """Measures scored applications and, with `output`, writes the bundle.

        `columns` are the keys under `columns:` in fairpolicy.yaml, such as approved, good_payer, score, cutoff and
        groups, and win over that file. docs/data.md lists them. Without `data` they are arrays.
        """
        from fairpolicy.evidence.build import build_evidence
        from fairpolicy.evidence.holdout.manifest import read_split

        data, named = self._data_and_columns(data, columns)
        path = None if output is None else self._output(output, data)
        named = named.but(confirm_value=[*named.confirm_value, *self._registered_values(model, model_version)])
        settings = validated(Settings, {"columns": named, "bins": bins, "seed": seed})
        identity = validated(ModelIdentity, {"name": model, "version": model_version, "code_hash": code_hash})
        manifest = read_split(self._path(split)) if split else None
        rare: list[RareValue] = []
        built = build_evidence(
            data, settings, identity, progress, manifest, usual_id=self._usual_id, on_rare=rare.append
        )
        evidence = Evidence.model_construct(**vars(built), rare_values=rare)
        if path:
            evidence.save(path)
        return evidence

    def _registered_values(self, model: str | None, version: str | None) -> list[str]:
        if model is None or version is None:
            return []
        with self.ledger.read_if_any() as reader:
            if reader is None:
                return []
            from fairpolicy.registry.dossier import read_dossier

            registration = read_dossier(reader, model, version).registration
        return registration.confirm_value if registration else []

    def check(self, evidence: Bundle, policy: Policies = None, *, record: bool = True) -> Verdict:
        """Judges a bundle, or its file, and records the verdict in the ledger."""
        return self.check_all([evidence], policy, record=record)[0]

    def check_all(self, bundles: Sequence[Bundle], policy: Policies = None, *, record: bool = True) -> list[Verdict]:
        """Judges several. Either all the verdicts are recorded, or none."""
        policies, evidence = self.policies(policy), list(map(self._bundle, bundles))
        if record:
            from fairpolicy.registry.verdicts import record_verdict

            with self.ledger.write() as ledger:
                recorded = [record_verdict(ledger, each, policies) for each in evidence]
            return [Verdict.model_construct(**vars(verdict), record=each.index) for verdict, each in recorded]
        with self.ledger.read_if_any() as reader:
            dossiers: list[Any] = [None] * len(evidence)
            if reader:
                from fairpolicy.registry.dossier import read_dossier

                dossiers = [read_dossier(reader, each.model.name, each.model.version) for each in evidence]
        now = self._now()
        return [
            Verdict.model_construct(**vars(judge(it, policies, dossier, now)))
            for it, dossier in zip(evidence, dossiers, strict=True)
        ]
