policy: our-production
extends: credit-production
monitoring:
  action: rollback
