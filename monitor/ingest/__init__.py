"""Reading a decision log."""
