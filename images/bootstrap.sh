#!/bin/sh
# Gets Debian into the engine: from a registry if one answers, and else from Debian's packages.
set -eu

official=debian:bookworm-slim
own=runner-debian:bookworm

for image in "$own" "$official"; do
    if docker image inspect "$image" >/dev/null 2>&1; then exit 0; fi
done
if docker pull "$official" 2>/dev/null; then exit 0; fi

echo "No registry answers, so $own is being made from Debian's packages (about a minute)." >&2
if ! command -v mmdebstrap >/dev/null; then
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "That needs mmdebstrap. Install it (apt-get install mmdebstrap) and try again." >&2
        exit 2
    fi
    # One unreachable source in the host's list is no reason to stop.
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq mmdebstrap >/dev/null
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mmdebstrap --quiet --variant=minbase \
    --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$work/debian.tar"
docker import "$work/debian.tar" "$own" >/dev/null
