#!/bin/sh
# install.sh ENGINE DIR: unpacks the engine's programs into DIR/bin, and installs nothing of them on the host.
set -eu

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null || ! command -v micromamba >/dev/null; then
    echo "The test engines need root on Debian 12, and micromamba." >&2
    exit 2
fi
# Debian 13's own runc needs a newer C library, so each engine uses the host's.
if ! command -v runc >/dev/null || ! command -v tini >/dev/null || ! command -v iptables >/dev/null; then
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends runc tini iptables >/dev/null
fi

if [ "$1" = podman ]; then
    [ -x "$2/bin/podman" ] || micromamba create --quiet --yes --prefix "$2" --channel conda-forge podman=5
elif [ ! -x "$2/bin/dockerd" ]; then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p lists/partial "$2/bin"
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | head -1)
    echo "deb $mirror trixie main" >sources.list
    for command in update "download docker.io containerd"; do
        # shellcheck disable=SC2086
        apt-get -qq -o APT::Sandbox::User=root -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null \
            -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" $command
    done
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    find usr/bin usr/sbin -type f -exec mv {} "$2/bin" \;
fi
