"""What appending, verifying and a recorded check cost: python benchmarks/ledger.py [--records N] [--postgresql]

The large SQLite ledger takes minutes to build, and is kept in benchmarks/work/ for the next run.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from hashlib import sha256
from pathlib import Path
from statistics import median

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from fairpolicy import Project
from fairpolicy.engine.policy.load import DEFAULT_POLICIES, load_policies
from fairpolicy.evidence.bundle import read_evidence
from fairpolicy.evidence.holdout.manifest import read_split
from fairpolicy.ledger.audit.verify import Trust, verify_ledger
from fairpolicy.ledger.audit.verify_export import verify_export
from fairpolicy.ledger.crypto import signed_note
from fairpolicy.ledger.crypto.merkle import leaf_hash
from fairpolicy.ledger.log.records import seal
from fairpolicy.registry.splits import record_split
from fairpolicy.registry.verdicts import record_verdict
from fairpolicy.schemas.records.bodies import Registered
from fairpolicy.schemas.records.entry import Entry

WORK = Path(__file__).resolve().parent / "work" / "ledger"
KEY = WORK / "key.pem"
FAIRPOLICY = str(Path(sys.executable).with_name("fairpolicy"))
VERDICTS = 500
SHARED_FILE = b"a policy " * 500
# Imported with the same start-up tuning that the command has, which makes the comparison harder.
LIBRARIES = (
    "import atexit, gc, os; gc.set_threshold(200_000, 20, 20); atexit.register(gc.freeze);"
    "import typer, rich.cells, yaml, rfc8785, sqlalchemy, sqlalchemy.dialects.sqlite, sqlite3;"
    "import cryptography.hazmat.primitives.serialization, cryptography.hazmat.primitives.asymmetric.ed25519;"
    "from pydantic import BaseModel, Field"
)
PEAK_MEMORY = """
import sys
from fairpolicy.cli.main import main
try:
    main()
finally:
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def append(project):
    """As a command does it: connect, lock, check the head, sign, commit."""
    with project.ledger.write() as ledger:
        files = {"policy.json": SHARED_FILE, "own.json": os.urandom(300)}
        return ledger.append(
            "note", "Meets the policy", Registered(owner="Credit Risk"), model="m", version="1", files=files
        )


def grow(project, size):
    """Real records of 50 models, written in batches. One in ten has a file of its own."""
    last = append(project)
    template, index, previous = Entry(**last.model_dump(exclude={"hash"})), last.index + 1, last.hash
    while index < size:
        with project.ledger.write() as ledger:
            signer, rows, files = ledger.signer(), [], {}
            for position in range(index, min(size, index + 20_000)):
                named = {"policy.json": template.files["policy.json"]}
                if position % 10 == 0:
                    content = os.urandom(1000)
                    files[named.setdefault("own.json", sha256(content).hexdigest())] = content
                changes = {"model": f"m{position % 50}", "files": named, "event_at": ledger.now}
                rows.append(seal(template.but(index=position, previous=previous, **changes), signer))
                previous = leaf_hash(rows[-1].entry).hex()
            ledger.store.insert(rows, files)
            index += len(rows)
    return project


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(rounds, *works):
    """The median time of each, taken in turn so that noise falls on all alike."""
    return [median(times) for times in zip(*([seconds(work) for work in works] for _ in range(rounds)), strict=True)]


def bare_work(ledger):
    """The signatures and hashes alone, of records and files that are in memory already."""
    rows = list(ledger.store.all_rows(ledger.size))
    named = {digest for record in ledger.records() for digest in record.files.values()}
    files = [content for _, content in ledger.store.files(list(named))]
    key = Ed25519PublicKey.from_public_bytes(ledger.keys.current.public)

    def work():
        for row in rows:
            key.verify(row.signature, row.entry)
            sha256(sha256(row.entry).digest() * 2).digest()
        for content in files:
            sha256(content).digest()

    return work


def command(project, *arguments, accepted=(0, 3)):
    settings = os.environ | {"FAIRPOLICY_LEDGER": str(project.ledger.location.database), "FAIRPOLICY_KEY": str(KEY)}
    done = subprocess.run(arguments, env=settings, capture_output=True, text=True, cwd=WORK / "fresh")
    assert done.returncode in accepted, done.stdout + done.stderr
    return done.stdout


def report(what, ours, theirs, target, unit="ms"):
    scale = 1000 if unit == "ms" else 1
    ratio = ours / theirs
    figures = f"{ours * scale:9.1f} {theirs * scale:9.1f} {unit:2} {ratio:6.2f} {target:7.1f}"
    print(f"{what:58} {figures}  {'met' if ratio <= target else 'MISSED'}", flush=True)


def with_verdicts(project):
    """Each has evidence of its own, so files outweigh records. All are on the same data, with other scores."""
    evidence, policies = read_evidence(WORK / "fresh" / "demo" / "v2.json"), load_policies(DEFAULT_POLICIES)
    with project.ledger.write() as ledger:
        for version in range(VERDICTS):
            data = evidence.data.but(scores_sha256=os.urandom(32).hex())
            record_verdict(ledger, evidence.but(model=evidence.model.but(version=str(version)), data=data), policies)
    return project


def measure_verifying(name, what, project):
    with project.ledger.read() as ledger:
        trust, archive = Trust([ledger.keys.current]), WORK / "fresh" / "audit.zip"
        project.export(archive)
        assert verify_ledger(ledger, trust).outcome == "pass"

        def afresh(verify, what):
            # A process remembers the signatures that it has checked, and an auditor's has checked none.
            signed_note._remembered.cache_clear()
            verify(what, trust)

        works = (lambda: afresh(verify_ledger, ledger), lambda: afresh(verify_export, archive), bare_work(ledger))
        of_database, of_export, bare = in_turn(3, *works)
    report(f"{name}: verify {what} / bare work", of_database, bare, 2)
    report(f"{name}: verify their export / bare work", of_export, bare, 2)


def measure(name, place, records):
    large, empty = grow(place(f"kept-{records}"), records), place("empty")
    append(empty)
    report(
        f"{name}: append to {records:,} records / to none",
        *in_turn(100, lambda: append(large), lambda: append(empty)),
        1.2,
    )

    sample = grow(place("sample"), records // 50)
    measure_verifying(name, f"{records // 50:,} small records", sample)
    checked = with_verdicts(place("verdicts"))
    measure_verifying(name, f"{VERDICTS} verdicts", checked)

    peaks = [
        int(command(each, sys.executable, "-c", PEAK_MEMORY, "ledger", "verify").split()[-1]) / 1024
        for each in (grow(place("larger-sample"), records // 5), sample)
    ]
    report(f"{name}: memory to verify {records // 5:,} / {records // 50:,}", *peaks, 1.1, "MB")

    libraries = LIBRARIES + (";import psycopg, sqlalchemy.dialects.postgresql" if name == "PostgreSQL" else "")
    for each in (large, empty, checked):
        with each.ledger.write() as ledger:
            record_split(ledger, read_split(WORK / "fresh" / "demo" / "split"))
        # A kept ledger may have the version already. If none is registered, the check exits with 3 and stops the run.
        command(each, FAIRPOLICY, "model", "register", "demo/v2.yaml", accepted=(0, 2))
    checks = [
        partial(command, it, FAIRPOLICY, "check", "demo/v2.json", accepted=(0, 1)) for it in (large, checked, empty)
    ]
    of_large, of_checked, of_empty, importing = in_turn(
        15, *checks, partial(command, large, sys.executable, "-c", libraries)
    )
    report(f"{name}: recorded check / importing its libraries", of_large, importing, 1.5)
    report(f"{name}: check after {records:,} records / after none", of_large, of_empty, 1.2)
    report(f"{name}: check after {VERDICTS} on its data / after none", of_checked, of_empty, 1.2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true", help="also on a server that is started for the run")
    options = parser.parse_args()
    shutil.rmtree(WORK / "fresh", ignore_errors=True)
    (WORK / "fresh").mkdir(parents=True)
    subprocess.run([FAIRPOLICY, "demo", WORK / "fresh" / "demo"], check=True, capture_output=True)

    def file(name):
        return Project(ledger=WORK / ("" if name.startswith("kept") else "fresh") / f"{name}.db", key=KEY)

    print(f"{'':58} {'ours':>9} {'against':>9} {'ratio':>9} {'at most':>7}")
    measure("SQLite", file, options.records)
    if options.postgresql:
        sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
        from postgres import running_server

        with running_server() as server:
            measure("PostgreSQL", lambda name: Project(ledger=server.new_database(), key=KEY), options.records)


if __name__ == "__main__":
    main()
