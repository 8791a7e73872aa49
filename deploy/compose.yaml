# docs/deploy.md has the steps. GigE discovery needs the host's network; everything listens on loopback.
x-confined: &confined
  network_mode: host
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

services:
  wiresight:
    <<: *confined
    image: wiresight:cpu
    build: &build
      context: ..
      dockerfile: deploy/Dockerfile
      target: cpu
    init: true
    stop_grace_period: 45s
    environment:
      HEALTH_URL: ${HEALTH_URL:-http://127.0.0.1:8000/healthz}
    volumes:
      - ${STATION_DIR:-/etc/wiresight}:/etc/wiresight:ro
      - ${PRODUCER_DIR:-/opt/vimbax}:/opt/vimbax:ro
      - ${BACKUP_DIR:-/var/backups/wiresight}:/var/backups/wiresight  # else a backup has no way out or in
      - data:/var/lib/wiresight
      - cache:/var/cache/wiresight

  serve:
    <<: *confined
    profiles: [plant]
    image: wiresight:cpu
    build: *build
    init: true
    command: [serve, --config, /etc/wiresight/plant.toml]
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      HEALTH_URL: ${PLANT_HEALTH_URL:-http://127.0.0.1:8080/healthz}
      HOME: /tmp
      WIRESIGHT_DATABASE_PASSWORD: ${WIRESIGHT_DATABASE_PASSWORD:-}
    volumes:
      - ${PLANT_DIR:-/etc/wiresight}:/etc/wiresight:ro

  postgres:
    <<: *confined
    profiles: [plant]
    image: postgres:17-bookworm  # no digest: add that of the one you pull
    user: postgres
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 512m
    stop_grace_period: 2m
    # The image wants a password for the superuser, whom pg_hba.conf lets in only from inside the container.
    entrypoint:
      - sh
      - -c
      - >-
        : "$${WIRESIGHT_DATABASE_PASSWORD:?set WIRESIGHT_DATABASE_PASSWORD}";
        POSTGRES_PASSWORD=$$(head -c 24 /dev/urandom | base64) exec docker-entrypoint.sh postgres
        -c config_file=/etc/postgresql/postgresql.conf -c hba_file=/etc/postgresql/pg_hba.conf
    environment:
      POSTGRES_INITDB_ARGS: --data-checksums
      WIRESIGHT_DATABASE_PASSWORD: ${WIRESIGHT_DATABASE_PASSWORD:-}
    healthcheck:  # over TCP, which is closed while the first start sets the database up
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wiresight, --dbname=wiresight]
      interval: 5s
      start_period: 10m
    volumes:
      - ./postgres:/etc/postgresql:ro
      - ./postgres/setup.sql:/docker-entrypoint-initdb.d/setup.sql:ro
      - postgres:/var/lib/postgresql/data

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0@sha256:63805ebb8d2b3920190daf1cb14a60871b16fd38bed42b857a3182bc621f4996
    cpu_shares: 64  # the line comes first
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --web.listen-address=127.0.0.1:9090
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=180d
      - --storage.tsdb.retention.size=2GB
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.1.1@sha256:a1701c2180249361737a99a01bc770db39381640e4d631825d38ff4535efa47d
    cpu_shares: 64
    # With an empty password Grafana would take its default one.
    entrypoint: [sh, -c, ': "$${GF_SECURITY_ADMIN_PASSWORD:?set GRAFANA_PASSWORD}"; exec /run.sh']
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-}
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/wiresight.json
    volumes:
      - ./grafana:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana

volumes:
  data:
  cache:
  postgres:
  prometheus:
  grafana:
