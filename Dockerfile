FROM python:3.12-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# For `strip`, which docker/slim.sh runs.
RUN apt-get update && apt-get install --yes --no-install-recommends binutils
WORKDIR /source
COPY constraints.txt pyproject.toml README.md LICENSE docker/slim.sh ./
COPY migrations migrations
COPY app app
RUN python -m venv --without-pip /opt/facespace \
    && pip --python /opt/facespace install --constraint constraints.txt ".[postgres,video]" \
    && sh slim.sh /opt/facespace
# The networks are in the image, so that a container needs no internet. They come from
# docker/networks/ if that holds any, and otherwise from Hugging Face or the mirror in HF_ENDPOINT.
ARG HF_ENDPOINT
COPY docker docker
RUN /opt/facespace/bin/python docker/fetch_networks.py docker/networks /opt/networks \
    && install --mode 644 docker/health.py /opt

FROM python:3.12-slim-bookworm
RUN groupadd --gid 10001 facespace \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /data facespace \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
COPY --from=build /opt/facespace /opt/facespace
COPY --from=build /opt/networks /opt/networks
COPY --from=build /opt/health.py /opt/health.py
ENV PATH=/opt/facespace/bin:$PATH \
    FACESPACE_DATA_DIR=/data \
    FACESPACE_NETWORKS_DIR=/opt/networks \
    FACESPACE_HEARTBEAT_FILE=/dev/shm/facespace-heartbeat \
    MPLCONFIGDIR=/tmp/matplotlib
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "/opt/health.py"]
ENTRYPOINT ["facespace"]
CMD ["serve", "--host", "0.0.0.0"]
