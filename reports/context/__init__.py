"""The data that a page is drawn from."""
