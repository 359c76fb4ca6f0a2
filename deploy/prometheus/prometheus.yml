global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: tolka
    # One target for each service: every gateway answers for the whole, so listing several nodes
    # or pods of one service would count it several times.
    static_configs:
      - targets: ["tolka:8000"]  # on Kubernetes: tolka-serve-svc.NAMESPACE:8000
