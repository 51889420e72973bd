"""Commands that a message suggests."""

import os
import shlex


def command_line(*words: str) -> str:
    """To be copied into a shell. Windows' own takes no single quotes."""
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(words)
    return shlex.join(words)
