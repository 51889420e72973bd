"""The kinds of record about a model version. Those about the ledger itself are in `records`."""

REGISTRATION = "registration"
ATTACHMENT = "attachment"
VERDICT = "verdict"
PROMOTION = "promotion"
ROLLBACK = "rollback"
"""Its version is the one withdrawn; `body.live` is the one restored."""
REVIEW = "review"
"""`body.clears` lists the records of the holds that it lifts."""

PRODUCTION_KINDS = (PROMOTION, ROLLBACK)
