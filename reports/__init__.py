"""Pages for people: release report, model card, datasheet and dashboard."""
