rule_files:
  - fairpolicy.rules.yml

scrape_configs:
  - job_name: fairpolicy
    scrape_interval: 1m
    static_configs:
      - targets: ["127.0.0.1:9464"]
