"""What to do about a gap: fairer cut-offs, training weights, segments, and comparisons of two bundles."""
