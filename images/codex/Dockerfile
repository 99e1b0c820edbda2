# Codex, from its makers' Python package, which carries the binary and its helpers.
ARG BASE
FROM ${BASE} AS download
ARG VERSION=0.169.0
# The runner adds the host's trusted roots under this name, for networks that inspect TLS.
COPY host-ca.crt /tmp/host-ca.crt
RUN cat /etc/ssl/certs/ca-certificates.crt >> /tmp/host-ca.crt \
 && pip install --cert /tmp/host-ca.crt --no-cache-dir --no-deps --only-binary :all: \
      --target /tmp/package openai-codex-cli-bin==${VERSION} \
 && mv /tmp/package/codex_cli_bin /out \
 && rm -r /tmp/package

FROM scratch
COPY --from=download /out /opt/runner/agent
