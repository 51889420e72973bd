"""What the commands print: a file for each kind of result, and for each format of a verdict."""
