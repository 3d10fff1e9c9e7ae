# From the repository's root: docker build -f deploy/Dockerfile -t phytostream .
FROM python:3.11.13-slim-bookworm AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY stream /source/stream
COPY kernels /source/kernels
RUN python -m venv /opt/phytostream \
 && /opt/phytostream/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11.13-slim-bookworm
COPY --from=build /opt/phytostream /opt/phytostream
RUN useradd --system --uid 900 --create-home --home-dir /var/lib/phytostream phytostream
ENV PATH=/opt/phytostream/bin:$PATH NUMBA_CACHE_DIR=/var/lib/phytostream/cache
USER phytostream
WORKDIR /var/lib/phytostream
ENTRYPOINT ["phytostream"]
CMD ["run", "--config", "/etc/phytostream/ship.toml"]
