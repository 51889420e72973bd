"""The signed log: its cryptography, storage, export and verification. What the records mean is in `registry`."""
