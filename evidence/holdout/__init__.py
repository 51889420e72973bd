"""The split into training and held-out rows."""
