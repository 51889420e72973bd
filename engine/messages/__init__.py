"""The words for results, notes and incidents."""
