"""Searching for less discriminatory alternatives, each judged by the engine."""
