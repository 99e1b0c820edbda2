# OpenCode, from npm. Its skill tool needs ripgrep, which it would otherwise try to download.
FROM node:22-bookworm-slim AS download
ARG VERSION=1.19.5
COPY host-ca.crt /tmp/host-ca.crt
RUN apt-get update && apt-get install -y --no-install-recommends ripgrep \
 && package=opencode-linux-$(node -p process.arch) \
 && NODE_EXTRA_CA_CERTS=/tmp/host-ca.crt npm install --prefix /tmp/package --ignore-scripts ${package}@${VERSION} \
 && install -D -t /out/bin /tmp/package/node_modules/${package}/bin/opencode /usr/bin/rg

FROM scratch
COPY --from=download /out /opt/runner/agent
