# A Ray cluster, and an MLflow server on PostgreSQL. See docs/deployment.md.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24) RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   docker compose -f docker/compose.yaml up --detach --wait
#   docker compose -f docker/compose.yaml exec head \
#     sweeper run search_spaces/demo.yaml --address auto --tracking-uri http://mlflow:5000
name: sweeper

# It has no `image:`, since builds that run at once and share a tag can fail.
x-image: &image
  pull_policy: build
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  restart: unless-stopped

x-node: &node
  <<: *image
  shm_size: ${SHM_SIZE:-4gb}  # Ray's object store, which holds the prepared data
  environment:
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?set it to a secret, and keep it for later starts}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 2s
      retries: 30

  mlflow:
    <<: *image
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1
      --allowed-hosts mlflow:5000,localhost:5000,127.0.0.1:5000
      --backend-store-uri postgresql+psycopg2://mlflow@postgres/mlflow
      --artifacts-destination artifacts
    environment:
      PGPASSWORD: *password
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/work/artifacts]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:5000/health')"]
      interval: 2s
      retries: 60

  head:
    <<: *node
    command: ray start --block --head --port 6379 --num-cpus 0 --include-dashboard false --disable-usage-stats
    volumes: [sweeps:/work/sweeps]
    depends_on:
      mlflow: {condition: service_healthy}

  worker:
    <<: *node
    command: ray start --block --address head:6379
    scale: ${WORKERS:-2}
    depends_on: [head]

volumes:
  database:
  artifacts:
  sweeps:
