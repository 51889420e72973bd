"""What every other folder uses: errors, files, strict YAML and JSON, time, and the formatting of numbers."""

VERSION = "0.1.0"
