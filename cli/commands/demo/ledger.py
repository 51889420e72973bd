"""Both versions go on record, and the one that passes goes into production."""

from hashlib import sha256
from pathlib import Path

from fairpolicy.cli.commands.demo.remediation import MITIGATION_FILE, chosen_cutoff
from fairpolicy.cli.commands.demo.reports import attach_documents
from fairpolicy.cli.commands.demo.story import MODEL, Story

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


def tell(story: Story) -> None:
    story.chapter(
        "On the record",
        "Each version is registered with its features, cut-off and mitigation. From here on, `check` also holds "
        "the evidence to that registration, and signs its verdict into the ledger.",
    )
    release(story, "1", "0.12", _NO_MITIGATION, expect=1)
    release(story, "2", chosen_cutoff(), f"  {MITIGATION_FILE}")
    story.run(f"model promote {MODEL} 1", expect=1)
    story.run(f"model promote {MODEL} 2")
    story.run("ledger log")


def release(story: Story, version: str, cutoff: str, mitigation: str, expect: int = 0) -> None:
    """Registers a version, measures it and records its verdict."""
    # The demo's model is a formula, so there is no file of it to hash.
    hashed = {"artefact": b"a formula", "training_data": Path("split/training.csv").read_bytes()}
    hashes = {name: sha256(content).hexdigest() for name, content in hashed.items()}
    given = {"model": MODEL, "version": version, "cutoff": cutoff, "mitigation": mitigation, "code": CODE_HASH}
    Path(f"v{version}.yaml").write_text(_REGISTRATION.format(**given, **hashes))
    story.run(f"model register v{version}.yaml")
    attach_documents(story, version)
    identity = f"--model {MODEL} --model-version {version} --code-hash {CODE_HASH}"
    story.run(f"evidence scored.csv --cutoff {cutoff} --split split {identity} -o v{version}.json", quiet=True)
    story.run(f"check v{version}.json", expect=expect, quiet=True)
