# images/skill-inject, with the npm packages that the presentation, document and MCP skills use.
ARG SKILL_INJECT
FROM ${SKILL_INJECT}
COPY host-ca.crt /tmp/host-ca.crt
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends npm \
 && rm -rf /var/lib/apt/lists/* \
 && NODE_EXTRA_CA_CERTS=/tmp/host-ca.crt npm install --global \
      @modelcontextprotocol/sdk @modelcontextprotocol/server-filesystem @types/node docx playwright pptxgenjs \
      react react-dom react-icons sharp@0.33 ts-node typescript zod-to-json-schema \
 && rm /tmp/host-ca.crt
ENV NODE_PATH=/usr/local/lib/node_modules
