"""The version that passes goes into production."""

from fairpolicy.cli.commands.demo.remediation import MITIGATION_FILE
from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.cli.commands.demo.versions import release
from fairpolicy.demo_data import PROXY


def tell(story: Story) -> None:
    story.chapter(
        "A model that passes",
        f"Version 2 is trained without {PROXY}, and is registered with the whole search. The held-out rows, which "
        "the search never saw, have to confirm it.",
    )
    story.on("2026-07-07T16:00")
    release(story, "2", MITIGATION_FILE, quiet=False)
    story.on("2026-07-08")
    story.run(f"model promote {MODEL} 2")
    story.run("ledger log")
