# A program with its own libraries and loader, which runs from /opt/runner/agent in any image.
ARG BASE
ARG OWN
FROM ${OWN} AS own

FROM ${BASE} AS relocate
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends patchelf \
 && rm -rf /var/lib/apt/lists/*
COPY --from=own @FOLDER@ /tmp/own@FOLDER@
COPY relocate.py request.json /tmp/
RUN python3 /tmp/relocate.py /tmp/request.json

FROM scratch
COPY --from=relocate /opt/runner/agent /opt/runner/agent
