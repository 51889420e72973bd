"""The signed, hash-chained record of verdicts and model versions."""
