"""The search for a less discriminatory model. Start at `run`."""
