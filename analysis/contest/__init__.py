"""Several scores on the same applicants: each measured as `evidence` would, and their differences paired."""
