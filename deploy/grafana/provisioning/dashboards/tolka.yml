apiVersion: 1
providers:
  - name: tolka
    type: file
    options:
      path: /etc/grafana/dashboards
