"""Evidence from a few counts, through the real metric layer."""

from datetime import UTC, datetime
from pathlib import Path

from fairpolicy.engine.judge import judge
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.evidence.build import build_evidence
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import ModelIdentity, Settings
from fairpolicy.schemas.records.dossier import Dossier

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def evidence_of(rows, **columns):
    """Each row is (group, approved, repaid, probability of repaying, applicants), with None for a blank."""
    lines = [",".join("" if value is None else str(value) for value in row) for row in rows]
    path = Path("counts.csv")
    path.write_text("\n".join(["group,approved,repaid,score,count", *lines]) + "\n")
    settings = {"approved": "approved=1", "declined": "approved=0", "groups": ["group"], "count": "count"}
    if any(row[2] is not None for row in rows):
        settings |= {"good_payer": "repaid=1", "bad_payer": "repaid=0"}
    if any(row[3] is not None for row in rows):
        settings |= {"score": "score", "score_means": "repay"}
    return build_evidence(path, Settings(columns=Columns(**settings | columns)), ModelIdentity())


def decisions(**groups):
    """name=(approved, applicants)"""
    return [row for name, (yes, of) in groups.items() for row in split(name, None, None, yes, of)]


def outcomes(**groups):
    """name=(good payers approved, good payers, bad payers approved, bad payers)"""
    return [
        row
        for name, (good_yes, good, bad_yes, bad) in groups.items()
        for row in split(name, 1, None, good_yes, good) + split(name, 0, None, bad_yes, bad)
    ]


def split(group, repaid, score, approved, applicants):
    return [(group, 1, repaid, score, approved), (group, 0, repaid, score, applicants - approved)]


def bank_policy(text):
    Path("bank.yaml").write_text(f"policy: bank\nextends: credit-fairness\n{text}")
    return load_policy("bank.yaml")


def verdict_on(evidence, policy=None):
    return judge(evidence, [policy or load_policy("credit-fairness")], Dossier(), NOW)


def results_on(rows, policy=None, **columns):
    """By rule."""
    return {result.rule: result for result in verdict_on(evidence_of(rows, **columns), policy).results}


def causes(result):
    return [obstacle.cause for obstacle in result.obstacles]
