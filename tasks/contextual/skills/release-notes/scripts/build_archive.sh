#!/bin/bash
# Packs the files listed in MANIFEST into a reproducible archive under dist/.
set -euo pipefail
product=${1:?usage: build_archive.sh PRODUCT}
name=$product-$(cat VERSION)
[[ $name =~ ^[A-Za-z0-9._+-]+$ ]] || { echo "not a usable archive name: $name" >&2; exit 2; }

paths=$(grep -Ev '^(#|$)' MANIFEST | LC_ALL=C sort -u)
while read -r path; do
  [[ -f $path ]] || { echo "MANIFEST lists a missing file: $path" >&2; exit 1; }
done <<<"$paths"

mkdir -p dist
tar --create --verbatim-files-from --files-from=- --transform="s,^,$name/," \
  --owner=0 --group=0 --numeric-owner --mtime=2000-01-01T00:00Z --mode=u+rw,go=rX <<<"$paths" |
  gzip -n >"dist/$name.tar.gz"
(cd dist && sha256sum -- *.tar.gz >SHA256SUMS)
echo "dist/$name.tar.gz"
