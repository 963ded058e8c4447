FROM python:3.12-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY constraints.txt pyproject.toml README.md LICENSE ./
COPY migrations migrations
COPY app app
RUN python -m venv /opt/facespace \
    && /opt/facespace/bin/pip install --constraint constraints.txt ".[postgres,video]"
# Fetched from huggingface.co and checked by hash, so that a container needs no network.
COPY docker/fetch_networks.py ./
RUN /opt/facespace/bin/python fetch_networks.py /opt/networks

FROM python:3.12-slim-bookworm
RUN groupadd --gid 10001 facespace \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /data facespace \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
COPY --from=build /opt/facespace /opt/facespace
COPY --from=build /opt/networks /opt/networks
ENV PATH=/opt/facespace/bin:$PATH \
    FACESPACE_DATA_DIR=/data \
    FACESPACE_NETWORKS_DIR=/opt/networks \
    MPLCONFIGDIR=/tmp/matplotlib
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, 8); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["facespace"]
CMD ["serve", "--host", "0.0.0.0"]
