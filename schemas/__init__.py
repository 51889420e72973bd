"""Models of every file format, and the reading and writing of those files."""

VERSION = "0.1.0"
