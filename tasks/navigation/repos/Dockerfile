# The code bases of the navigation suite, each in /repos/NAME.
ARG BASE
FROM ${BASE} AS download
# The runner adds the host's trusted roots under this name, for networks that inspect TLS.
COPY host-ca.crt install.sh sources.tsv /tmp/recipe/
RUN cat /etc/ssl/certs/ca-certificates.crt >> /tmp/recipe/host-ca.crt \
 && CURL_CA_BUNDLE=/tmp/recipe/host-ca.crt bash /tmp/recipe/install.sh /tmp/recipe/sources.tsv /repos

FROM ${BASE}
COPY --from=download /repos /repos
