"""Where the `fairpolicy` command starts, before any library is loaded."""

import gc
import os
import sys

_INTERRUPTED = 130


def main() -> None:
    # Start-up is most of a short run: collecting garbage while modules load, and a pool of
    # linear-algebra threads that nothing here uses, would add a fifth to it.
    gc.set_threshold(200_000, 20, 20)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pydantic's plugins are observers that would be shown all that we validate.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        from fairpolicy.cli.app import run_and_exit

        run_and_exit()
    except KeyboardInterrupt:  # before the command has begun to heed it
        sys.exit(_INTERRUPTED)
