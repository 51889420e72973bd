"""Keys, signatures and the Merkle tree. Nothing here knows of a database."""
