from chromium import console_in_chromium  # noqa: F401
