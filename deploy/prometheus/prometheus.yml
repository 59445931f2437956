# A whole Prometheus config. If you have one, copy the job and the rule file into it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - filterd.rules.yml

scrape_configs:
  # One target per host: any worker answers for all. The alerts and the dashboard use this job name.
  - job_name: filterd
    static_configs:
      - targets: ["127.0.0.1:10028"]
