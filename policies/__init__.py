"""The shipped policies and their tests."""
