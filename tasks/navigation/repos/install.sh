#!/bin/bash
# Usage: install.sh SOURCES DESTINATION
# Unpacks each row of SOURCES into DESTINATION/NAME. Runs none of the downloaded code.
set -euo pipefail

sources=$(realpath "$1")
destination=$(realpath -m "$2")

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

# Each download_KIND takes a package and a version, and leaves ./archive.

# `pip download` would run the sdist's build backend, so this reads pip's index itself.
download_sdist() {
  local index page link url
  # The help shows the index in effect, whether it is configured or pip's default.
  index=$(COLUMNS=1000 pip download --help | sed -n 's/.*--index-url .*(default \([^)]*\)).*/\1/p')
  [[ -n $index ]] || fail "cannot tell which index pip uses"
  page=${index%/}/$1/
  link=$(curl -fsSL --retry 3 "$page" | grep -o 'href="[^"#]*' | cut -d'"' -f2 |
    grep -F -e "-$2.tar.gz" | sed -n 1p) || return
  url=$(python3 -c 'import sys, urllib.parse as p; print(p.urljoin(*sys.argv[1:]))' "$page" "$link")
  curl -fsSL --retry 3 -o archive "$url"
}

download_deb() {
  apt-get -qq download "$1=$2" && mv ./*.deb archive
}

download_debsrc() {
  apt-get -qq source --download-only "$1=$2" && mv ./*.orig.tar.* archive
}

enable_debian_sources() {
  # Debian's own image has the newer format, a bootstrapped one the older.
  find /etc/apt -name '*.sources' -exec sed -i 's/^Types: deb$/Types: deb deb-src/' {} +
  find /etc/apt -name '*.list' -exec sed -i 's/^deb \(.*\)/&\ndeb-src \1/' {} +
  apt-get -qq -o Acquire::Languages=none update
}

# Writes ./archive as a plain tar stream.
decompress() {
  case $(file --brief --mime-type archive) in
    application/gzip) gzip -dc archive ;;
    # The base image has no xz program.
    application/x-xz) python3 -c 'import lzma, sys; sys.stdout.buffer.write(lzma.open("archive").read())' ;;
    *) dpkg-deb --fsys-tarfile archive ;;
  esac
}

enable_debian_sources
mkdir -p "$destination"
while IFS=$'\t' read -r -u 3 name kind package version sha256 root drop; do
  [[ $name == '#'* ]] && continue
  work=$(mktemp -d)
  chown _apt "$work" # apt downloads as this user
  cd "$work"
  "download_$kind" "$package" "$version" || fail "$name: cannot download $package $version"
  actual=$(sha256sum archive | cut -d' ' -f1)
  [[ $actual == "$sha256" ]] ||
    fail "$name: $package $version has sha256 $actual, but sources.tsv pins $sha256"
  read -ra patterns <<<"$drop"
  decompress | tar -x --no-same-owner --exclude=.git --exclude='*.egg-info' \
    "${patterns[@]/#/--exclude=$root/}"
  # Debian keeps a package's licence apart from its source.
  [[ $kind != deb ]] || cp "usr/share/doc/$package/copyright" "$root/"
  find "$root" \( -type l -o -type d -empty \) -delete
  chmod -R u=rwX,go=rX "$root"
  mv "$root" "$destination/$name"
  cd /
  rm -r "$work"
  echo "$name: $(find "$destination/$name" -type f | wc -l) files"
done 3<"$sources"
