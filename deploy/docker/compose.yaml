# filterd with Redis, Prometheus and Grafana, beside a mail server on this host. See docs/install.md.
name: filterd

# Every service binds the host's own loopback, and publishes nothing. So filterd can hand mail back to
# 127.0.0.1:10026 and sees its clients' real addresses; behind a published port, strangers could
# look like Docker's gateway.
x-service: &service
  network_mode: host
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  filterd:
    <<: *service
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    init: true
    user: "10025:10025"
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 100s  # Workers drain for up to 60 s.
    depends_on:
      redis:
        condition: service_healthy
    environment:
      FILTERD_REDIS: redis://127.0.0.1:10379
      FILTERD_REDIS_PASSWORD: &redis-password ${REDIS_PASSWORD:?put one in .env}
      FILTERD_API_TOKEN: ${API_TOKEN:-}
    volumes:
      - ${CONFIG_FILE:-../filterd.toml}:/etc/filterd/filterd.toml:ro
      - /etc/passwd:/etc/passwd:ro  # So that feedback_accounts means the host's Postfix and Dovecot.

  redis:
    <<: *service
    image: redis:7.2-alpine
    user: redis
    read_only: true
    stop_grace_period: 60s
    command: [
      redis-server, --bind, 127.0.0.1, --port, "10379", --requirepass, *redis-password,
      --appendonly, "yes", --appendfsync, always, --save, "",
      --maxmemory, "${REDIS_MAXMEMORY:-3gb}", --maxmemory-policy, noeviction,
    ]
    environment:
      REDISCLI_AUTH: *redis-password
    healthcheck:
      test: redis-cli -p 10379 ping | grep -q PONG
      interval: 5s
      start_period: 5m
    volumes:
      - redis:/data

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put one in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/filterd.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  redis:
  prometheus:
  grafana:
