"""The pages that people read: release report, model card, datasheet and quarterly dashboard."""
