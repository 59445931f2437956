# From the root of the checkout: docker build -f deploy/docker/Dockerfile -t filterd .
FROM python:3.11-slim-bookworm AS build
COPY pyproject.toml README.md /src/
COPY filterd /src/filterd
RUN python -m venv /opt/filterd && /opt/filterd/bin/pip install --no-cache-dir /src

FROM python:3.11-slim-bookworm
# Redis is for the embedded store, which is used unless FILTERD_REDIS is set.
RUN apt-get update \
 && apt-get install -y --no-install-recommends redis-server \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10025 --user-group --home-dir /var/lib/filterd --shell /usr/sbin/nologin filterd \
 && install -d -m 700 -o filterd -g filterd /var/lib/filterd
COPY --from=build /opt/filterd /opt/filterd
COPY deploy/filterd.toml /etc/filterd/filterd.toml
ENV PATH=/opt/filterd/bin:$PATH
USER filterd
VOLUME /var/lib/filterd
HEALTHCHECK --start-period=5m \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 10028); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["filterd"]
CMD ["serve"]
