# Takes the place of each image that cannot be pulled. It has Python 3.12, and the tools that the tasks' tests would download.
ARG DEBIAN
FROM ${DEBIAN}
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git jq
COPY roots.crt /etc/ssl/host-roots.crt
COPY micromamba /usr/local/bin/
ENV PATH=/opt/python/bin:$PATH PIP_CERT=/etc/ssl/host-roots.crt
RUN micromamba create --quiet --yes --ssl-verify $PIP_CERT --prefix /opt/python --channel conda-forge python=3.12 pip \
 && micromamba clean --quiet --yes --all \
 && pip install --quiet uv \
 && export SSL_CERT_FILE=$PIP_CERT \
 && uv pip install --quiet --system pytest==8.4.1 pytest-json-ctrf==0.3.5 harbor-rewardkit==0.1.4 \
 && uvx --with pytest==8.4.1 --with pytest-json-ctrf==0.3.5 pytest --version \
 && mkdir -p /root/.local/bin && touch /root/.local/bin/env
ENV UV_OFFLINE=1
