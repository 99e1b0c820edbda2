#!/bin/sh
# Installs runner in both ways, and runs the main job from each in a cleared environment. $1 is the archive.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/archive"
tar -C "$work/archive" --strip-components 1 -xzf "$1"
# In a build folder of its own: in the checkout's, cargo would take the checkout's binaries for this commit's.
cargo install --quiet --locked --git "file://$checkout" --root "$work/cargo" --target-dir "$work/target"

for bin in "$work/archive" "$work/cargo/bin"; do
    runner() { env -i ${DOCKER_HOST:+"DOCKER_HOST=$DOCKER_HOST"} "$bin/runner" "$@"; }
    runner init "$bin/evals" >/dev/null
    cd "$bin/evals"
    runner apply manifests/contextual-139.yaml --simulate --agent builtin ${FILTERS:-} >log 2>&1 || { tail -20 log; exit 1; }
    echo "$(runner report results/contextual-139 --format jsonl | wc -l) trials were scored by ${bin#"$work"/}/runner"
done
