FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
# The build makes the web UI too.
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin wharf

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --home-dir /var/lib/wharf wharf \
    && install -d -o wharf -m 700 /var/lib/wharf /srv/files
COPY --from=build /source/target/release/wharf /usr/local/bin/wharf
USER wharf
WORKDIR /var/lib/wharf
VOLUME /var/lib/wharf
ENV WHARF_ADMIN_LISTEN=0.0.0.0:8080 WHARF_HTTP_LISTEN=0.0.0.0:8081
EXPOSE 8080 8081
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["wharf"]
CMD ["serve"]
