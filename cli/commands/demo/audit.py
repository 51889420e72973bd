"""An auditor checks it all."""

from pathlib import Path

from fairpolicy.cli.commands.demo.story import Story


def tell(story: Story) -> None:
    story.chapter("The audit", "An auditor needs one file and the public key, and nothing else of the bank's.")
    Path("key.txt").write_text(story.run("ledger key"))
    story.run("ledger export -o audit.zip")
    story.run("ledger verify audit.zip --key key.txt")
    story.say("The demo's ledger has its own key. To add to it, set FAIRPOLICY_KEY=demo.key")
