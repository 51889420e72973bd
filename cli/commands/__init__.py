"""One file per command. Each parses its options, calls `Project`, and shows the result."""
