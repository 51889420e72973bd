"""What the methods of `Project` return, and `--format json` prints."""
