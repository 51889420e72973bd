"""Signed records, model versions, export and verification.

Start at `access` to read or append records, `verdicts` to record a check, `versions` and
`production` for a model's life, and `verify` and `export` for an audit.
"""
