"""Why there is a gap, and whether it survives the legitimate explanations."""
