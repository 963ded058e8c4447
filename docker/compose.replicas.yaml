# Two replicas on PostgreSQL, behind nginx. See docs/server.md.
name: facespace-replicas

services:
  facespace:
    build: ..
    deploy:
      replicas: 2
    environment:
      FACESPACE_DATABASE_URL: postgresql://facespace@postgres/facespace
      # Not in the URL, where some of its characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      FACESPACE_API_KEY: ${FACESPACE_API_KEY:?Set FACESPACE_API_KEY, the admin key}
      FACESPACE_CORS_ORIGINS: ${FACESPACE_CORS_ORIGINS:-}
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: facespace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    # An error's details may quote a row.
    command: [postgres, -c, log_error_verbosity=terse]
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, facespace]
      interval: 5s
      # The first start creates the database, which takes a while on a slow disk.
      start_period: 2m
    restart: unless-stopped

  proxy:
    image: nginx:1.28-alpine
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on: [facespace]
    restart: unless-stopped

volumes:
  database:
