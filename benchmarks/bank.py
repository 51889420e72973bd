"""`status` and the first page of `ledger log` for a whole bank, against the demo: python benchmarks/bank.py

`bank_ledger` makes the bank, and keeps it in benchmarks/work/ for the next run.
"""

import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from statistics import median

from timing import FAIRPOLICY, WORK, report, run_once

MODELS, VERSIONS, DAYS = 10, 4, 365
A_DAY = 400
HOUR = timedelta(hours=1)
COLUMNS = {"good_payer": "default=0", "score": "pd", "score_means": "default", "groups": ["sex", "race"]}
CUTOFF = 0.4
TEAM = {"admin": "admin", "approver": "approver", "modeller": "modeller", "monitor": "operator"}


def bank_ledger(folder=WORK / "bank", models=MODELS, versions=VERSIONS, days=DAYS):
    """A project's folder with a team's ledger, whose last day is yesterday. Its keys are ledger.pem and ROLE.pem.

    Releases, daily tallies and incidents are the product's own: the monitor runs at the end of each version's time.
    The hourly ticks between are signed copies of its latest, since 87,600 real runs would take a day.
    """
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        Bank(folder).build([f"model-{number + 1}" for number in range(models)], versions, days)
        (folder / "complete").touch()
    return folder


class Bank:
    def __init__(self, folder):
        self.folder, self.now = folder, None

    def person(self, name):
        from fairpolicy import Project

        return Project(self.folder, key="ledger.pem", person_key=f"{name}.pem", clock=lambda: self.now, environment={})

    def build(self, models, versions, days):
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        ends = [today - timedelta(days - days * number // versions) for number in range(versions + 1)]
        self.now = ends[0]
        admin = self.person("admin")
        admin.adopt_policies()
        for name, role in TEAM.items():
            admin.add_person(name, role=role, key=self.person(name).person_key(), service=name == "monitor")
        for number in range(versions):
            start, end = ends[number : number + 2]
            for seed, model in enumerate(models, number * len(models)):
                self.release(model, str(number + 1), seed)
            if not number:
                self.watch(models, start, start + timedelta(1))
            self.copy_ticks(models, end)
            self.watch(models, start + timedelta(not number), end)

    def release(self, model, version, seed):
        from hashlib import sha256

        import pandas as pd
        import yaml

        from fairpolicy.evidence.portfolio import generate_portfolio
        from fairpolicy.schemas.model_documents import SECTIONS

        modeller, name = self.person("modeller"), f"{model}-{version}"
        pd.DataFrame(generate_portfolio(100_000, seed, cutoff=CUTOFF)).to_parquet(self.folder / "scored.parquet")
        modeller.split("scored.parquet", output=name, id="id", good_payer="default=0", groups=COLUMNS["groups"])
        for kind, sections in SECTIONS.items():
            written = {each.key: f"What is known of the {each.heading.lower()}." for each in sections}
            (self.folder / f"{kind}.yaml").write_text(yaml.safe_dump(written))
        digest = sha256(name.encode()).hexdigest()
        modeller.register(
            {
                "name": model,
                "version": version,
                "owner": "Head of Credit Risk",
                "features": ["debt_ratio", "history"],
                "thresholds": {"cutoff": CUTOFF, "score_means": "default"},
                "protected_attributes": COLUMNS["groups"],
                "mitigation": {"method": "none", "reason": "No gap was found."},
                "split": name,
                "hashes": {"artefact": digest, "code": "4f2a9c1", "training_data": digest},
                "model_card": "model-card.yaml",
                "datasheet": "datasheet.yaml",
            }
        )
        [held_out] = (self.folder / name).glob("held*")
        evidence = modeller.measure(held_out, **COLUMNS, split=name, model=model, model_version=version)
        # About one sample in twenty fails by chance, and goes live by override.
        override = {} if modeller.check(evidence) else {"override": "modeller", "reason": "It is within noise."}
        self.person("approver").approve(modeller.promote(model, version, **override).request)
        assert modeller.promote(model, version, **override)
        shutil.rmtree(self.folder / name)

    def watch(self, models, start, end):
        import pandas as pd

        from fairpolicy.evidence.portfolio import generate_portfolio, with_times

        self.now, days = end, (end - start).days
        for number, model in enumerate(models):
            first = start.toordinal() * A_DAY
            penalty = None if number else {"Black": 1.5}  # one model is in breach
            rows = generate_portfolio(days * A_DAY, first + number, cutoff=CUTOFF, penalty=penalty, first_id=first)
            (self.folder / model).mkdir(exist_ok=True)
            log = pd.DataFrame(with_times(rows, start.date(), 24 * days))
            log.to_parquet(self.folder / model / f"{start:%F}.parquet")
            columns = {"approved": "decision=approved", "groups": COLUMNS["groups"]}
            self.person("monitor").monitor(model, model=model, time="time", until=end, **columns)

    def copy_ticks(self, models, end):
        from fairpolicy.ledger.crypto.merkle import leaf_hash
        from fairpolicy.ledger.log.records import seal
        from fairpolicy.schemas.records.entry import Entry

        monitor = self.person("monitor").ledger
        with monitor.write() as ledger:
            signer, (_, personal), head = ledger.signer(), monitor.identity.among(ledger.team), ledger.latest()
            ticks = [ledger.latest(kind="tick", model=model) for model in models]
            templates = [Entry(**each.model_dump(exclude={"hash"}) | {"body": each.content}) for each in ticks]
            rows, previous = [], head.hash
            for hour in range(1, (end - self.now) // HOUR):
                times = dict.fromkeys(("recorded_at", "event_at"), self.now + hour * HOUR)
                for template in templates:
                    entry = template.but(index=head.index + 1 + len(rows), previous=previous, **times)
                    rows.append(seal(entry, signer, person=personal))
                    previous = leaf_hash(rows[-1].entry).hex()
            ledger.store.insert(rows, {})


def main():
    # In another process, or each command's time would include forking this one's memory.
    subprocess.run([sys.executable, "-c", "import bank; bank.bank_ledger()"], cwd=WORK.parent, check=True)
    folders = WORK / "bank", WORK / "bank-demo"
    shutil.rmtree(folders[1], ignore_errors=True)
    subprocess.run([FAIRPOLICY, "demo", folders[1]], check=True, capture_output=True)
    for command in (["status"], ["ledger", "log"]):
        runs = [[run_once([FAIRPOLICY, *command], each).seconds for each in folders] for _ in range(8)][1:]
        bank, demo = map(median, zip(*runs, strict=True))
        work = f"{' '.join(command)}: {MODELS} models for a year ({bank:.2f} s), the demo ({demo:.2f} s)"
        report(work, f"{bank / demo:.2f}x", "at most 2x", bank / demo <= 2)


if __name__ == "__main__":
    main()
