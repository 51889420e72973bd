# The monitor sends its own alerts. These watch the monitor, which cannot report its own death.
groups:
  - name: fairpolicy
    rules:
      - alert: FairpolicyMonitorDown
        expr: up{job="fairpolicy"} == 0 or absent(up{job="fairpolicy"})
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The fairness monitor is not running.

      - alert: FairpolicyMonitorFailing
        expr: time() - fairpolicy_last_success_timestamp_seconds > 3 * 3600
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: "The monitor of {{ $labels.model }} has not completed a run for three hours."

      - alert: FairpolicyAlertsUndelivered
        expr: fairpolicy_undelivered_alerts > 0 or delta(fairpolicy_refused_alerts[1d]) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "An alert about {{ $labels.model }} has not reached its receiver."
