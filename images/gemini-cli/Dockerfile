# Gemini CLI, from npm, with the Node.js that it runs on.
FROM node:22-bookworm-slim AS download
ARG VERSION=0.72.0
COPY host-ca.crt /tmp/host-ca.crt
RUN NODE_EXTRA_CA_CERTS=/tmp/host-ca.crt npm install --prefix /out --ignore-scripts @google/gemini-cli@${VERSION} \
 && install -D -t /out/bin /usr/local/bin/node

FROM scratch
COPY --from=download /out /opt/runner/agent
