"""What the ledger says of model versions: registrations, verdicts, promotions, waivers and reviews."""
