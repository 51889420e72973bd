"""Loading, linting, explaining and testing policies."""
