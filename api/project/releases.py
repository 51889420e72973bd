"""From applications to a verdict."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from fairpolicy.core.errors import DataError, InputError, SettingError, WriteError
from fairpolicy.core.files import new_files
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.judge import judge
from fairpolicy.frames import Evidence, Verdict
from fairpolicy.project.arguments import Bundle, ColumnSettings, Policies, StrPath
from fairpolicy.project.base import ProjectBase
from fairpolicy.schemas.evidence import ModelIdentity, Settings
from fairpolicy.schemas.results.rare_value import RareValue

if TYPE_CHECKING:
    from fairpolicy.ledger.log.transactions import Writer
    from fairpolicy.schemas.results.files import RecordedSplit
    from fairpolicy.schemas.results.versions import Reproduction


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

        data, given = self._data_and_columns(data, columns)
        folder, policies = self._path(output), self.policies(policy)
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
        sources = [source]
        with new_files(folder) as scratch:
            if held_out is None:
                suffix = ".parquet" if name.lower().endswith(".parquet") else ".csv"
                made = split.make_split(
                    source, strata, id, share, seed, scratch / f"training{suffix}", scratch / f"held-out{suffix}"
                )
            else:
                other_side = split.open_applications(self._data(held_out), strata, id)
                sources.append(other_side)
                made = split.describe_own_split(source, other_side, strata, id)
            (scratch / MANIFEST_FILE).write_bytes(made.as_bytes())
        with self.ledger.write() as ledger:
            record = record_split(ledger, made)
        short = [*short_groups(made, policies)]
        left_out = sum((Counter(each.lines_left_out) for each in sources), Counter[str]())
        return RecordedSplit(manifest=made, record=record.index, short_groups=short, lines_left_out=left_out)

    def measure(
        self,
        data: object = None,
        *,
        model: str | None = None,
        model_version: str | None = None,
        code_hash: str | None = None,
        split: StrPath | None = None,
        bins: int | None = None,
        equal_count_bins: bool = False,
        seed: int | None = None,
        output: StrPath | None = None,
        progress: Callable[[float], None] | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> Evidence:
        """Measures scored applications and, with `output`, writes the bundle.

        `columns` are the keys under `columns:` in fairpolicy.yaml, such as approved, good_payer, score, cutoff and
        groups, and win over that file. docs/data.md lists them. Without `data` they are arrays.

        For a version that is registered, what is not given here is as it was registered.
        """
        from fairpolicy.evidence.build import build_evidence
        from fairpolicy.evidence.holdout.manifest import read_split

        has_data, dossier = data is not None, self._dossier(model, model_version)
        data, named = self._data_and_columns(data, columns)
        path = None if output is None else self._output(output, data)
        if dossier and (registration := dossier.registration):
            from fairpolicy.registry.registered_settings import as_registered

            given = {key for key, value in columns.items() if value is not None}
            named = self._dated(as_registered(named, given, dossier, has_data=has_data))
            bins, code_hash = bins or registration.bins, code_hash or registration.hashes.code
        settings = validated(
            Settings, {"columns": named, "bins": bins, "equal_count_bins": equal_count_bins, "seed": seed}
        )
        identity = validated(ModelIdentity, {"name": model, "version": model_version, "code_hash": code_hash})
        rare: list[RareValue] = []
        build = partial(
            build_evidence, data, settings, identity, progress, usual_id=self._usual_id, on_rare=rare.append
        )
        built, not_held_out = None, None
        # Standard input cannot be read a second time.
        if not split and dossier and dossier.split and has_data and not (isinstance(data, str) and data == "-"):
            try:
                built = build(dossier.split)
            except InputError as error:
                not_held_out = None if dossier.live_since and named.date else error.problems[0]
                rare.clear()
        built = built or build(read_split(self._path(split)) if split else None)
        evidence = Evidence.model_construct(**vars(built), rare_values=rare, not_held_out=not_held_out)
        if path:
            evidence.save(path)
        return evidence

    def reproduce(
        self, evidence: Bundle, data: object, *, progress: Callable[[float], None] | None = None
    ) -> Reproduction:
        """Measures the data again with the bundle's own settings, and records whether the two agree."""
        from fairpolicy.evidence.build import build_evidence
        from fairpolicy.registry.reproductions import record_reproduction
        from fairpolicy.registry.splits import stored_split

        stated = self._bundle(evidence)
        with self.ledger.read() as reader:
            split = stored_split(reader, stated.data.held_out_of) if stated.data.held_out_of else None
        build = partial(build_evidence, self._data(data), stated.settings, stated.model, progress)
        try:
            again = build(split)
        except DataError:
            # That these are not the held-out rows is a finding, and no mistake of whoever measures.
            again = build(None)
        with self.ledger.write(create=False) as ledger:
            return record_reproduction(ledger, stated, again)

    def check(self, evidence: Bundle, policy: Policies = None, *, record: bool = True) -> Verdict:
        """Judges a bundle, or its file, and records the verdict in the ledger."""
        return self.check_all([evidence], policy, record=record)[0]

    def check_all(self, bundles: Sequence[Bundle], policy: Policies = None, *, record: bool = True) -> list[Verdict]:
        """Judges several. Either all the verdicts are recorded, or none."""
        named, evidence = None if policy is None else self.policies(policy), list(map(self._bundle, bundles))
        verdicts = []
        with self.ledger.write() if record else self.ledger.read_if_any() as ledger:
            for each in evidence:
                policies, number = named or self._required(ledger, each.model.name), None
                if ledger is None:
                    verdict = judge(each, policies, None, self._now())
                elif record:
                    from fairpolicy.registry.verdicts import record_verdict

                    verdict, recorded = record_verdict(cast("Writer", ledger), each, policies)
                    number = recorded.index
                else:
                    from fairpolicy.registry.verdicts import judge_by_ledger

                    verdict, _ = judge_by_ledger(ledger, each, policies, self._now())
                verdicts.append(Verdict.model_construct(**vars(verdict), record=number, columns=each.settings.columns))
        return verdicts
