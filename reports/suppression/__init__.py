"""Keeping figures that rest on few people off the pages."""
