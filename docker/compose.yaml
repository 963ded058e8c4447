# One server on SQLite:  docker compose -f docker/compose.yaml up --build --detach
name: facespace

services:
  facespace:
    build: ..
    ports:
      - 127.0.0.1:8000:8000
    environment:
      # Unset, the first start writes an admin key to /data/admin.key.
      FACESPACE_API_KEY: ${FACESPACE_API_KEY:-}
      FACESPACE_CORS_ORIGINS: ${FACESPACE_CORS_ORIGINS:-}
    volumes:
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
