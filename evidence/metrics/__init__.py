"""The one definition of each metric, and its intervals. Start at `registry`."""
