"""Finding breaches and lapses, tick by tick."""
