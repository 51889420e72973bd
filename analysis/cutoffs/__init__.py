"""The search for fairer cut-offs. Start at `run`."""
