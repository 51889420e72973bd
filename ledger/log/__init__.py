"""Reading and appending records. Start at `ledger`."""
