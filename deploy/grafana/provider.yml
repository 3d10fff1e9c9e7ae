apiVersion: 1
providers:
  - { name: phytostream, type: file, options: { path: /etc/grafana/dashboards } }
