# Two nodes on one PostgreSQL:
#
#   export WHARF_SECRET_KEY=$(openssl rand -hex 32) POSTGRES_PASSWORD=$(openssl rand -hex 16)    # keep both
#   WHARF_ADMIN_PASSWORD=… docker compose -f config/compose.yaml up
#
# The UI is then on ports 8080 and 8090, and HTTP ports on 8081 and 8091.

name: wharf

x-node: &node
  build: ..
  restart: unless-stopped
  stop_grace_period: 70s
  depends_on:
    database: { condition: service_healthy }
  environment:
    # Only these containers are on the database's network.
    WHARF_DATABASE: postgres://wharf:${POSTGRES_PASSWORD:?}@database/wharf?sslmode=disable
    WHARF_SECRET_KEY: ${WHARF_SECRET_KEY:?}
    WHARF_ADMIN_PASSWORD: ${WHARF_ADMIN_PASSWORD:-}
    WHARF_FILE_ROOTS: /srv/files

services:
  first:
    <<: *node
    hostname: first
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    volumes: ["first:/var/lib/wharf", "files:/srv/files"]
  second:
    <<: *node
    hostname: second
    ports: ["127.0.0.1:8090:8080", "127.0.0.1:8091:8081"]
    volumes: ["second:/var/lib/wharf", "files:/srv/files"]
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: wharf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, wharf]
      interval: 2s
    volumes: ["database:/var/lib/postgresql/data"]

volumes: { first: {}, second: {}, files: {}, database: {} }
