"""Watching production: ticks, incidents, alerts and rollback."""
