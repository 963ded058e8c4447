# A machine that boots with systemd, and has Facespace where the units expect it.
FROM python:3.12-slim-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends systemd \
    && useradd --system --home-dir /var/lib/facespace facespace
COPY --from=localhost/facespace-test /opt /opt
# Only the journal is started, so that nothing touches the host's devices or kernel.
RUN rm -r /lib/systemd/system/*.wants /etc/systemd/system/*.wants \
    && systemctl mask systemd-remount-fs.service \
    && systemctl add-wants sysinit.target systemd-journald.service
STOPSIGNAL SIGRTMIN+3
# systemd sets a unit's limits in the container's own control groups, which start read-only.
# The last option also keeps Podman from knowing it for systemd, and giving it the host's groups.
CMD findmnt --submounts --list --noheadings --output TARGET /sys/fs/cgroup \
        | xargs --max-args 1 mount -o remount,bind,rw \
    && container=docker exec unshare --cgroup /lib/systemd/systemd --unit=multi-user.target
