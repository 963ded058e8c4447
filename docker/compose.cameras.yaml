# The server, and beside it a watcher for the cameras in docker/cameras.toml:
#   docker compose -f docker/compose.yaml -f docker/compose.cameras.yaml up --build --detach
services:
  watch:
    build: ..
    # The lines that it prints hold names, which no erasure could take out of Docker's log.
    entrypoint: [sh, -c, 'exec facespace "$$@" >/dev/null', sh]
    command: [watch, --config, /config/cameras.toml]
    env_file:
      # The values of ${NAME} in cameras.toml, as in DOOR_PASSWORD='pa$$word'.
      - path: cameras.env
        required: false
    volumes:
      - data:/data
      - type: bind
        source: ./cameras.toml
        target: /config/cameras.toml
        read_only: true
        bind: {create_host_path: false}
    depends_on:
      facespace:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    # No camera can make the watcher exit, so a refused password is not tried at each restart.
    restart: unless-stopped

volumes:
  data:
