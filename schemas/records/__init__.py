"""What the ledger stores: the signed entry, and the body and files of each kind of record."""
