"""An auditor checks it all."""

from pathlib import Path

from fairpolicy.cli.commands.demo.story import Story
from fairpolicy.cli.commands.demo.team import TEAM_LEDGER
from fairpolicy.core.files import write_text


def tell(story: Story) -> None:
    story.chapter("The audit", "An auditor needs one file and the public key, and nothing else of the bank's.")
    story.act_as("admin")
    write_text(Path("key.txt"), story.run("ledger key"))
    story.run("ledger export -o audit.zip")
    story.run("ledger verify audit.zip --key key.txt")
    story.say(
        "Unzip audit.zip and open index.html to see which version decided on any day. To add to the demo's ledger, set "
        f"FAIRPOLICY_KEY=demo.key. For the team's, also set FAIRPOLICY_LEDGER={TEAM_LEDGER} and, for a role, "
        "FAIRPOLICY_PERSON_KEY=keys/modeller.pem."
    )
