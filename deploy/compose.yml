# Every service uses the host's network and binds to loopback, so the configuration files are the same
# as without containers and nothing is open to the ship's network. This needs a Linux host.
name: phytostream

x-service: &service
  network_mode: host
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # rotates, where the default driver would fill the disk

services:
  phytostream:
    <<: *service
    build: { context: .., dockerfile: deploy/Dockerfile }
    image: phytostream:0.1.0
    init: true
    stop_grace_period: 2m
    environment: [PHYTOSTREAM_QUEUE]
    volumes:
      - /etc/phytostream:/etc/phytostream:ro
      - /mnt:/mnt:ro,rslave # follows shares that are mounted later
      - store:/var/lib/phytostream

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.0.2
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/phytostream.yml:ro
      - ./grafana/phytostream.json:/etc/grafana/dashboards/phytostream.json:ro
      - grafana:/var/lib/grafana

  # Only with --profile postgres. It refuses to start without a password.
  postgres:
    <<: *service
    profiles: [postgres]
    image: postgres:15.13-bookworm
    command: [postgres, -c, listen_addresses=127.0.0.1]
    environment:
      POSTGRES_USER: phytostream
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256 # the image's default trusts loopback
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  store:
  prometheus:
  grafana:
  postgres:
