"""Both versions go on record, one goes into production, and an auditor checks it all."""

from hashlib import sha256
from pathlib import Path

from fairpolicy.cli.demo.reports import attach_documents
from fairpolicy.cli.demo.story import MODEL, Story

CODE_HASH = "4f2a9c1"

_REGISTRATION = """\
name: {model}
version: "{version}"
owner: Head of Credit Risk
features: [debt_ratio, history]
thresholds:
  cutoff: {cutoff}
  score_means: default
protected_attributes: [sex, race]
mitigation:
{mitigation}
split: split/manifest.json
hashes:
  artefact: {artefact}
  code: {code}
  training_data: {training_data}
"""
_NO_MITIGATION = """\
  method: none
  reason: The cut-off was chosen for profit alone."""
_COMMON_CUTOFF = """\
  method: common-cutoff
  settings: {cutoff: 0.40}
  reason: Version 1 missed the fairness policy by race. One higher cut-off for everybody narrows the gaps.
  cost_in_utility: More of the loans that are approved will default."""


def tell(story: Story) -> None:
    story.chapter(
        "On the record",
        "Each version is registered with its features, cut-off and mitigation. From here on, `check` also holds "
        "the evidence to that registration, and signs its verdict into the ledger.",
    )
    release(story, "1", "0.12", _NO_MITIGATION, expect=1)
    release(story, "2", "0.40", _COMMON_CUTOFF)
    story.run(f"model promote {MODEL} 1", expect=1)
    story.run(f"model promote {MODEL} 2")
    story.run("ledger log")

    story.chapter("The audit", "An auditor needs one file and the public key, and nothing else of the bank's.")
    Path("key.txt").write_text(story.run("ledger key"))
    story.run("ledger export -o audit.zip")
    story.run("ledger verify audit.zip --key key.txt")
    story.say("The demo's ledger has its own key. To add to it, set FAIRPOLICY_KEY=demo.key")


def release(story: Story, version: str, cutoff: str, mitigation: str, expect: int = 0) -> None:
    """Registers a version, measures it and records its verdict."""
    # The demo's model is a formula, so there is no artefact or training file to hash.
    hashes = {name: sha256(f"made-up {name}".encode()).hexdigest() for name in ("artefact", "training_data")}
    given = {"model": MODEL, "version": version, "cutoff": cutoff, "mitigation": mitigation, "code": CODE_HASH}
    Path(f"v{version}.yaml").write_text(_REGISTRATION.format(**given, **hashes))
    story.run(f"model register v{version}.yaml")
    attach_documents(story, version)
    identity = f"--model {MODEL} --model-version {version} --code-hash {CODE_HASH}"
    story.run(f"evidence scored.csv --cutoff {cutoff} --split split {identity} -o v{version}.json", quiet=True)
    story.run(f"check v{version}.json", expect=expect, quiet=True)
