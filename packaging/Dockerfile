# An image whose first process is tend. Build it in a folder that holds a Linux tend binary,
# and give BASE an image that has your agent's tools:
#
#   CGO_ENABLED=0 GOOS=linux go build -o dist/image/tend ./cmd/tend
#   docker build -f packaging/Dockerfile --build-arg BASE=node:22-slim -t tend-agent dist/image
ARG BASE=debian:stable-slim
FROM $BASE

USER 0
RUN mkdir -p /work /var/lib/tend && chown 1000:1000 /work /var/lib/tend
COPY tend /usr/local/bin/tend

# tend makes the state folder itself, so that it is private even on a volume that is not.
ENV TEND_HOME=/var/lib/tend/state HOME=/work USER=agent
USER 1000:1000
WORKDIR /work

HEALTHCHECK CMD ["tend", "daemon", "status"]
ENTRYPOINT ["tend", "serve"]
