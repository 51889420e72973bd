"""Drafts of policies, kept in the ledger: from a first change to a request for adoption."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from fairpolicy.core.errors import InputError, NotFoundError, Problem, RefusedError, SettingError
from fairpolicy.core.time import Moment, parse_span
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.project.arguments import StrPath
from fairpolicy.project.policies import PolicyMethods

if TYPE_CHECKING:
    from datetime import datetime
    from pathlib import Path

    from fairpolicy.engine.policy.drafts import Attempt
    from fairpolicy.engine.policy.policy_set import PolicySet
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.schemas.policy import Policy
    from fairpolicy.schemas.results.drafts import DraftPreview, PoliciesInForce, PolicyDraft

Start = int | str | None
"""What a draft starts from: a saved one by its number, or a policy in force by its name."""
Upload = tuple[str, bytes]
"""A file's name and its content."""


class _Worked(NamedTuple):
    attempt: Attempt
    saved: PolicyDraft | None
    model: str | None
    in_force: PolicySet
    replaced: Policy | None
    follows: int | None


class DraftMethods(PolicyMethods):
    def policies_in_force(self, model: str | None = None, *, record: int | None = None) -> PoliciesInForce:
        """Those for a release and for the monitor, explained. With `record`, those of an adoption or a request."""
        from fairpolicy.engine.policy.drafts import all_of
        from fairpolicy.engine.policy.explain import explain_policy
        from fairpolicy.registry.adoptions import policies_in
        from fairpolicy.schemas.results.drafts import ExplainedPolicy, PoliciesInForce

        with self.ledger.read_if_any() if record is None else self.ledger.read() as ledger:
            found = policies_in(ledger, record) if ledger and record is not None else self._in_force(ledger, model)
        explained = [
            ExplainedPolicy(
                policy=it, explanation=explain_policy(it), used_for="release" if it in found.release else "monitor"
            )
            for it in all_of(found)
        ]
        return PoliciesInForce(adoption=found.adoption, policies=explained)

    def drafts(self, *, closed: bool = False) -> list[PolicyDraft]:
        """Those that are open or wait for an approver and, with `closed`, the others too."""
        from fairpolicy.registry.drafts import all_drafts

        with self.ledger.read_if_any() as ledger:
            return [it for it in (all_drafts(ledger) if ledger else ()) if closed or it.state in ("open", "waiting")]

    def preview_draft(
        self,
        start: Start = None,
        *,
        changes: Mapping[str, Any] | None = None,
        add: Mapping[str, Any] | None = None,
        file: StrPath | Upload | None = None,
        model: str | None = None,
        revision: int | None = None,
        impact: bool = False,
    ) -> DraftPreview:
        """A draft's mistakes, or what it changes and, with `impact`, the verdicts that would differ. Records nothing.

        `start` is a draft's number, or the name of a policy in force for the bank or for `model`. `file` takes the
        place of its text. `changes` has the shape of a policy file, with `rules` by id, and None takes a key or a
        rule away. `add` is a new rule. Those two need the extra `web`.
        `revision` is an earlier save of the draft.
        """
        from fairpolicy.engine.policy.differences import differences
        from fairpolicy.engine.policy.drafts import metric_terms, own_rules, with_draft
        from fairpolicy.engine.policy.explain import explain_policy
        from fairpolicy.engine.policy.lint import lint_document
        from fairpolicy.engine.policy.written import PlacedDocument
        from fairpolicy.registry.policy_impact import impact_of_adopting
        from fairpolicy.schemas.results.drafts import DraftPreview, WrittenPolicy

        with self.ledger.read_if_any() as ledger:
            (chain, policy, mistakes), saved, model, in_force, replaced, follows = self._work(
                ledger, start, changes, add, file, model, revision
            )
            preview = DraftPreview(
                saved=saved,
                model=model,
                replaces=replaced.name if replaced else None,
                follows=follows,
                files=[WrittenPolicy(name=each.name, text=each.text) for each in chain],
                mistakes=mistakes,
            )
            if policy is None:
                return preview
            together = with_draft(in_force, policy, replaced)
            if impact and ledger and not policy.monitoring and policy in together.release:
                with suppress(NotFoundError):  # no verdict is on record
                    found = impact_of_adopting(
                        ledger, together.release, in_force.release, self._now(), model, named=[policy]
                    )
                    preview = preview.but(impact=found)
        document = PlacedDocument(chain[0])
        return preview.but(
            own_rules=own_rules(document),
            metrics=metric_terms(),
            policy=policy,
            explanation=explain_policy(policy),
            warnings=[each.cause for each in lint_document(policy, document)],
            changes=differences(together, in_force),
        )

    def save_draft(
        self,
        start: Start = None,
        *,
        changes: Mapping[str, Any] | None = None,
        add: Mapping[str, Any] | None = None,
        file: StrPath | Upload | None = None,
        model: str | None = None,
        revision: int | None = None,
        follows: int | None = None,
    ) -> PolicyDraft:
        """Records what `preview_draft` shows, unless it has mistakes. It puts nothing in force.

        With `revision`, it is refused if somebody has saved the draft since. `follows` is the latest adoption that
        the author has seen, or 0 for none: giving a draft's `overtaken_by` renews it.
        """
        from fairpolicy.registry.drafts import save
        from fairpolicy.schemas.records.drafts import DraftSaved

        with self.ledger.write() as ledger:
            worked = self._work(ledger, start, changes, add, file, model, revision)
            policy, saved = _sound(worked.attempt), worked.saved
            body = DraftSaved(
                draft=saved.draft if saved else None,
                name=policy.name,
                replaces=worked.replaced.name if worked.replaced else None,
                follows=worked.follows if follows is None else follows or None,
            )
            return save(ledger, worked.attempt.chain, body, worked.model, saved, revision)

    def fetch_draft(self, draft: int, output: StrPath = ".") -> list[Path]:
        """Writes a draft into a folder, with the files that it extends. It replaces no file that differs."""
        from fairpolicy.core.errors import WriteError
        from fairpolicy.core.files import read_bytes, replacing
        from fairpolicy.core.strict_yaml import MOST_BYTES
        from fairpolicy.registry.drafts import chain_of, draft_of

        with self.ledger.read() as ledger:
            files = {self._path(output) / it.name: it.content for it in chain_of(ledger, draft_of(ledger, draft))}
        for path, content in files.items():
            if path.exists() and read_bytes(path, MOST_BYTES) != content:
                raise WriteError("is there already, and differs. Write to another folder", path)
        for path, content in files.items():
            with replacing(path) as scratch:
                scratch.write_bytes(content)
        return list(files)

    def submit_draft(
        self, draft: int, *, starts: Moment | None = None, reason: str | None = None, revision: int | None = None
    ) -> PolicyDraft:
        """Adopts a draft in place of one policy, and keeps the others. In a team it is a request."""
        from fairpolicy.engine.policy.drafts import with_draft
        from fairpolicy.registry.adoptions import adopt
        from fairpolicy.registry.drafts import draft_of, require_current, require_open

        start = None if starts is None else parse_span(starts)[0]
        with self.ledger.write(create=False) as ledger:
            saved = draft_of(ledger, draft)
            if saved.state in ("waiting", "adopted") and revision == saved.revision:
                return saved  # the same form, sent again
            require_open(saved, revision)
            require_current(ledger, saved)
            worked = self._work(ledger, draft, at=start)
            policy, (in_force, kept) = _sound(worked.attempt), self._written_in_force(ledger, saved.model, start)
            policies, sources = with_draft(in_force, policy, worked.replaced), [(policy, worked.attempt.chain), *kept]
            size = ledger.size
            found = adopt(
                ledger, policies, sources, model=saved.model, starts=start, reason=reason, refers_to=[saved.revision]
            )
            if found.record < size:
                what = "is asked for already" if found.state == "waiting" else "asks the same as the policies"
                raise RefusedError(f"draft {draft} {what} in record {found.record}")
            return draft_of(ledger, draft)

    def discard_draft(self, draft: int, *, revision: int | None = None) -> PolicyDraft:
        """It leaves the list. Its records stay, as all do."""
        from fairpolicy.registry.drafts import discard, draft_of

        with self.ledger.write(create=False) as ledger:
            return discard(ledger, draft_of(ledger, draft), revision)

    def _work(
        self,
        ledger: Reader | None,
        start: Start,
        changes: Mapping[str, Any] | None = None,
        add: Mapping[str, Any] | None = None,
        file: StrPath | Upload | None = None,
        model: str | None = None,
        revision: int | None = None,
        at: datetime | None = None,
    ) -> _Worked:
        """`revision` is the text that the changes were made to. `at` is the day whose policies it goes among."""
        from fairpolicy.engine.policy import drafts, written
        from fairpolicy.registry.adoptions import latest_adoption
        from fairpolicy.registry.drafts import chain_of, draft_of
        from fairpolicy.registry.versions import registrations

        saved = draft_of(ledger, start) if isinstance(start, int) else None
        model = saved.model if saved else model
        if ledger and model is not None and not ledger.latest(model=model):
            registrations(ledger, model)
        in_force, sources = self._written_in_force(ledger, model, at)
        chain: written.Chain = []
        if ledger and saved:
            chain = chain_of(ledger, saved, revision)
        elif isinstance(start, str):
            policy = drafts.named(in_force, start)
            chain = written.starting_point(policy, next((its for each, its in sources if each == policy), []))
        if isinstance(file, tuple):
            uploaded = written.WrittenFile(written.file_name(file[0]), file[1])
            chain = written.with_what_it_extends(uploaded, [chain, *(its for _, its in sources)])
        elif file is not None:
            load_policy(self._path(file))  # for mistakes with their paths
            chain = written.side_by_side(written.read_chain(str(self._path(file).absolute())))
        if not chain:
            raise SettingError("say what the draft starts from: a policy in force, a draft or {@file:FILE}")
        attempt, name = drafts.attempt(chain, changes or {}, add), saved.replaces if saved else start
        replaced = (
            drafts.replaced_by(attempt.policy, in_force, name if isinstance(name, str) else None)
            if attempt.policy
            else None
        )
        if attempt.policy and (misfits := [*drafts.misfits(attempt.policy, in_force, replaced)]):
            attempt = attempt._replace(policy=None, mistakes=misfits)
        follows = saved.follows if saved else latest_adoption(ledger, model) if ledger else None
        return _Worked(attempt, saved, model, in_force, replaced, follows)


def _sound(attempt: Attempt) -> Policy:
    if attempt.policy is None:
        raise InputError(Problem(each.cause, place=".".join(each.place) or None) for each in attempt.mistakes)
    return attempt.policy
