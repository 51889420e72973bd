"""Refusing evidence that contradicts itself."""
