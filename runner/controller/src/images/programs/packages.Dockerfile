# runner: with the host's package indexes
ARG OWN
FROM ${OWN}
USER 0
COPY host-ca.crt /tmp/requirements/
COPY files /tmp/requirements/files
RUN cd /tmp/requirements/files \
 && { python3 -m pip --version >/dev/null 2>&1 || { echo "The image has no python3 with pip."; exit 1; }; } \
 && { cat /etc/ssl/certs/ca-certificates.crt >> ../host-ca.crt 2>/dev/null || true; } \
 && export PIP_INDEX_URL="${FTP_PROXY:-$PIP_INDEX_URL}" PIP_EXTRA_INDEX_URL="${ftp_proxy:-$PIP_EXTRA_INDEX_URL}" \
      PIP_CERT=/tmp/requirements/host-ca.crt GIT_SSL_CAINFO=/tmp/requirements/host-ca.crt \
      PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 \
      PIP_NO_CACHE_DIR=1 PIP_NO_INPUT=1 \
 && unset FTP_PROXY ftp_proxy \
 && python3 -m pip install --quiet -r requirements.txt \
 && mkdir -p /opt/runner \
 && cd / \
 && { python3 -c 'import platform; print("python==" + platform.python_version())' \
      && python3 -m pip list --format=freeze; } > /opt/runner/packages.txt \
 && rm -r /tmp/requirements
