"""fairpolicy.check"""

from collections.abc import Sequence
from pathlib import Path

from fairpolicy._results import Evidence, Verdict
from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
from fairpolicy.evidence.consistency import refuse_inconsistent
from fairpolicy.ledger.checking import check_releases
from fairpolicy.schemas.configuration import load_configuration


def check(
    evidence: Evidence | str | Path, policy: str | Path | Sequence[str | Path] | None = None, *, record: bool = True
) -> Verdict:
    """Judges evidence, or a bundle's file, as `fairpolicy check` does.

    `policy` is one or more shipped names or files. The default is that of fairpolicy.yaml, else the shipped ones.
    The verdict goes into the ledger unless `record` is false. InputError is raised if it cannot.
    """
    if policy is None:
        policy = load_configuration().policies or DEFAULT_POLICIES
    policies = load_policies([policy] if isinstance(policy, str | Path) else policy)
    if isinstance(evidence, str | Path):
        evidence = Evidence.load(evidence)
    else:
        refuse_inconsistent(evidence, None)
    [checked] = check_releases([evidence], policies, record=record)
    return Verdict.model_construct(**vars(checked.verdict))
