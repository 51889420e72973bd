"""What to do about a gap: where it comes from, fairer cut-offs and models, and comparisons."""
