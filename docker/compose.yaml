# One host: a TLS proxy, the web process, a worker, PostgreSQL and Redis. Run ./prepare first.
name: ccqa

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local

x-ccqa: &ccqa
  <<: *confined
  image: ccqa:cpu
  pull_policy: never
  init: true
  env_file:
    - path: site.env
      required: false
  environment:
    DATABASE_URL_FILE: /run/secrets/database_url
    CELERY_BROKER_URL_FILE: /run/secrets/broker_url
    CCQA_METRICS_TOKEN_FILE: /run/secrets/metrics_token
    CCQA_HTTPS: "true"
    CCQA_ALLOWED_HOSTS: ${CCQA_HOST:?Run ./prepare HOSTNAME first}
    CCQA_TRUSTED_PROXIES: &front ${CCQA_FRONT_NETWORK:-172.29.87.0/24}
  secrets: [database_url, broker_url, metrics_token]
  volumes: ["home:/data", "models:/models"]
  tmpfs: [/tmp]
  networks: [back]
  depends_on:
    init: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  # Makes the secret key and the tables, or upgrades them, before anything else starts.
  init:
    <<: *ccqa
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        TUNE: ${CCQA_TUNE:-false}
    command: [init]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *ccqa
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    networks: [front, back]
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  worker:
    <<: *ccqa
    command: [worker]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, ccqa, doctor, --worker]
      interval: 60s
      timeout: 30s
      start_period: 120s

  # For commands: docker compose run --rm ccqa models add qwen3-4b. It alone may reach other hosts, to fetch models.
  ccqa:
    <<: *ccqa
    profiles: [commands]
    command: [doctor]
    restart: "no"
    volumes: ["home:/data", "models:/models", "./exchange:/exchange"]
    working_dir: /exchange
    networks: [back, outside]

  proxy:
    <<: *confined
    image: nginx:1.28-alpine
    user: "101:101"
    entrypoint: [nginx, -e, stderr, -g, "daemon off;"]
    ports: ["${CCQA_HTTPS_PORT:-443}:8443", "${CCQA_HTTP_PORT:-80}:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    secrets: [tls_certificate, tls_key]
    tmpfs: [/tmp]
    networks: [outside, front]
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 15s

  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: postgres
    # By default it logs a failed statement, with the patient's text in it.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, max_connections=200]
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
      POSTGRES_INITDB_ARGS: --data-checksums
    secrets: [postgres_password, database_password]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./create-database.sql:/docker-entrypoint-initdb.d/create-database.sql:ro
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    stop_grace_period: 60s
    networks: [back]
    healthcheck:
      # By TCP, which it does not listen on while it is being set up.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1]
      interval: 5s
      start_period: 60s

  # It keeps nothing: the database knows what there is to do.
  redis:
    <<: *confined
    image: redis:7.2-bookworm
    user: redis
    command: [redis-server, /run/secrets/redis_conf]
    secrets: [redis_conf]
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q NOAUTH"]
      interval: 5s

networks:
  outside: {}
  front:
    internal: true
    ipam:
      config:
        - subnet: *front
  back:
    internal: true

volumes:
  home: {}
  models: {}
  postgres: {}

secrets:
  broker_url: {file: secrets/broker_url}
  database_password: {file: secrets/database_password}
  database_url: {file: secrets/database_url}
  metrics_token: {file: secrets/metrics_token}
  postgres_password: {file: secrets/postgres_password}
  redis_conf: {file: secrets/redis_conf}
  tls_certificate: {file: secrets/tls_certificate}
  tls_key: {file: secrets/tls_key}
