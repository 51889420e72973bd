"""Sending alerts, and serving metrics."""
