"""What the monitor keeps in the ledger, and reads back."""
