#!/bin/sh
# Gets the programs of the test cluster: some from Debian, and the rest from conda-forge into $1.
set -eu

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null || ! command -v micromamba >/dev/null; then
    echo "The test cluster needs root on Debian 12, and micromamba." >&2
    exit 2
fi

missing=
for pair in containerd:containerd runc:runc tini:tini /usr/lib/cni/ptp:containernetworking-plugins \
    conntrack:conntrack iptables:iptables ip:iproute2 openssl:openssl curl:curl \
    /usr/share/doc/busybox-static/copyright:busybox-static docker-registry:docker-registry; do
    command -v "${pair%:*}" >/dev/null || [ -e "${pair%:*}" ] || missing="$missing ${pair#*:}"
done
if [ -n "$missing" ]; then
    # One unreachable source in the host's list is no reason to stop.
    apt-get update -qq || true
    # Otherwise the registry's package starts a server of its own on the host.
    # shellcheck disable=SC2086
    RUNLEVEL=1 SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
fi

if [ ! -x "$1/bin/weed" ]; then
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge \
        kubernetes-server=1.34 kubernetes-client=1.34 etcd seaweedfs
fi
