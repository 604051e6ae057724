# Dibs for a team. docs/production.md explains the settings, which go in a file named .env.
name: dibs

x-dibs: &dibs
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  env_file:
    - path: .env
      required: false
  environment:
    DIBS_DATABASE_URL: postgresql://dibs@postgres/dibs
    # Apart from the URL, so that its symbols need no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    DIBS_REDIS_URL: redis://redis:6379/0
    # A proxy on the host reaches the container from Docker's own network.
    DIBS_TRUSTED_PROXIES: ${DIBS_TRUSTED_PROXIES:-172.16.0.0/12}
  volumes:
    - home:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *dibs
    command: [serve, --host, 0.0.0.0, --workers, "${WEB_WORKERS:-2}"]
    ports:
      - 127.0.0.1:${WEB_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 8s
      start_period: 60s

  worker:
    <<: *dibs
    command: [worker]

  beat:
    <<: *dibs
    command: [beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: dibs
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image's temporary first-run server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dibs]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Whatever must survive is a row in PostgreSQL.
    command: [redis-server, --save, ""]

volumes:
  home:
  database:
