"""Exports, and the verification of a ledger or an export."""
