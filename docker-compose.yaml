# Threshold in production. `make .env` generates the secrets; docs/scaling-out.md has the steps.
name: threshold

x-environment: &environment
  THRESHOLD_DATABASE_URL: postgresql://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/threshold
  THRESHOLD_TRAINING_QUEUE: ${TRAINING_QUEUE:-default}
  THRESHOLD_SOURCE_PASSWORD: ${SOURCE_PASSWORD:-}
  THRESHOLD_HOME: /settings
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/threshold
  AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/threshold
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
  AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__HOSTNAME_CALLABLE: airflow.utils.net.get_host_ip_address
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make .env}
  AIRFLOW__API__BASE_URL: ${PUBLIC_URL:-http://localhost:8080}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
  AIRFLOW__API_AUTH__JWT_ISSUER: threshold
  AIRFLOW__API_AUTH__JWT_EXPIRATION_TIME: "43200"
  AIRFLOW__FAB__SESSION_MAX_LIFETIME_MINUTES: "720"  # a directory's groups are read only when a person logs in
  AIRFLOW__FAB__ENABLE_PROXY_FIX: "true"
  # A request's address can hold a search for a learner. A library's warning is repeated at every request.
  AIRFLOW__LOGGING__NAMESPACE_LEVELS: http.access=WARNING py.warnings=ERROR

x-airflow: &airflow
  build: .
  environment: *environment
  restart: unless-stopped
  init: true
  volumes:
    - ./data:/data:ro  # exports, if the source is files
    - ./settings:/settings:ro  # threshold.toml
    - logs:/home/threshold/airflow/logs
  depends_on:
    redis: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}

x-checked: &checked {interval: 30s, timeout: 30s, retries: 5, start_period: 90s}

x-worker: &worker
  <<: *airflow
  healthcheck:
    <<: *checked
    test: [CMD-SHELL, 'celery --app airflow.providers.celery.executors.celery_executor.app inspect ping -d "celery@$$(hostname)"']

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 1gb
    # Statements and error details can hold learners' data, so they stay out of the log.
    command: [postgres, -c, work_mem=64MB, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: airflow  # not `threshold`, or Airflow would put its tables in the schema of that name
      POSTGRES_DB: threshold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow], interval: 5s, retries: 20}

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    healthcheck: {test: [CMD-SHELL, redis-cli ping | grep PONG], interval: 5s, retries: 20}

  migrate:
    <<: *airflow
    command: [airflow, db, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server, --proxy-headers]
    environment:
      <<: *environment
      THRESHOLD_LDAP_PASSWORD: ${LDAP_PASSWORD:-}
      THRESHOLD_OIDC_SECRET: ${OIDC_SECRET:-}
      FORWARDED_ALLOW_IPS: "*"  # the port is published on the host's loopback only, for the TLS proxy
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler]
    healthcheck:
      <<: *checked
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *checked
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  worker:  # docker compose up --scale worker=4
    <<: *worker
    command: [airflow, celery, worker]

  gpu-worker:  # TRAINING_QUEUE=gpu docker compose --profile gpu up
    <<: *worker
    profiles: [gpu]
    command: [airflow, celery, worker, --queues, gpu, --concurrency, "1"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  database:
  logs:
