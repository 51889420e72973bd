"""The ledger becomes a team's, and a release takes two people."""

import os
import shutil
from pathlib import Path

from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.cli.commands.demo.versions import no_mitigation, release, train
from fairpolicy.core.files import write_text
from fairpolicy.project import Project

TEAM_LEDGER = "team.db"
PEOPLE = {"admin": "Head of IT Security", "approver": "Head of Model Risk", "modeller": "Senior Modeller"}
"""By role."""


def tell(story: Story) -> None:
    story.chapter(
        "Two people",
        "So far one person did everything. Now the policies go into the ledger, and people are enrolled with keys of "
        f"their own. That cannot be undone, so the story goes on in a copy of the ledger, {TEAM_LEDGER}.",
    )
    shutil.copy(".fairpolicy/ledger.db", TEAM_LEDGER)
    os.environ["FAIRPOLICY_LEDGER"] = TEAM_LEDGER
    story.on("2026-10-05T09:00")
    story.run("policy adopt credit-fairness credit-governance production.yaml")
    story.act_as("admin")
    for role, name in PEOPLE.items():
        key = Project(person_key=f"keys/{role}.pem").person_key()
        write_text(Path(f"keys/{role}.txt"), f"{key}\n")
        story.run(f"people add '{name}' --role {role} --key keys/{role}.txt")

    story.act_as("modeller")
    train(story, "4", [*story.scorers["2"].weights], story.cutoffs["2"], rows=120_000)
    release(story, "4", no_mitigation("It is version 2 trained again."))
    story.run(f"model promote {MODEL} 4", expect=1)
    [request] = Project().requests()
    story.run(f"approval approve {request.request}", expect=2)

    story.act_as("approver")
    story.run("reproduce v4.json scored-4.csv")
    story.run(f"approval approve {request.request}")
    story.act_as("modeller")
    story.run(f"model promote {MODEL} 4")
    story.run("status")
