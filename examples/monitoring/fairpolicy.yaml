# Lives in /etc/fairpolicy, beside production.yaml. Secrets stay in the environment.
columns:
  approved: decision=approved
  declined: decision=declined
  good_payer: default=0
  score: pd
  score_means: default
  groups: [sex, race, "age:25,62"]

monitor:
  model: card-scorer
  time: decided_at
  time_zone: America/New_York
  id: application_id
  version_column: model_version
  outcomes: /var/lib/decisions/outcomes
  policies: production.yaml
  alerts:
    risk-chat: $RISK_CHAT_URL
  alertmanagers:
    operations: $ALERTMANAGER_URL
  rollback:
    mlflow_alias: champion
