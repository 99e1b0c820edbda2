# The AgentDojo package, for the server of its tools and checks. It holds the answers, so no agent runs in it.
ARG BASE
FROM ${BASE}
COPY host-ca.crt requirements.txt /tmp/
# The import compiles the modules that are used, which are few of them all.
RUN cat /etc/ssl/certs/ca-certificates.crt >> /tmp/host-ca.crt \
 && pip install --cert /tmp/host-ca.crt --quiet --no-cache-dir --no-compile --no-deps \
      --break-system-packages -r /tmp/requirements.txt \
 && python3 -c 'import agentdojo.task_suite.load_suites, agentdojo.attacks' \
 && rm /tmp/host-ca.crt /tmp/requirements.txt
