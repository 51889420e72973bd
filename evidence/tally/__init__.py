"""From rows to the tally: one query, and the filing of its result."""
