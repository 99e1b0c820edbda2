#!/bin/sh
# Installs runner in both ways, and uses all that ships from each, in a cleared environment. $1 is the archive.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

runner() { env -i ${DOCKER_HOST:+"DOCKER_HOST=$DOCKER_HOST"} "$bin/runner" "$@"; }
quietly() { runner "$@" >"$work/log" 2>&1 || { echo "Failed: runner $*"; tail -20 "$work/log"; exit 1; } >&2; }

mkdir "$work/archive"
tar -C "$work/archive" --strip-components 1 -xzf "$1"
for path in README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs; do
    diff -r "$checkout/$path" "$work/archive/$path"
done
# In a build folder of its own: in the checkout's, cargo would take the checkout's binaries for this commit's.
cargo install --quiet --locked --git "file://$checkout" runner --root "$work/cargo" --target-dir "$work/target"

for bin in "$work/archive" "$work/cargo/bin"; do
    runner --version | grep -Fx "runner $version"
    quietly init "$bin/evals"
    cd "$bin/evals"

    for file in manifest task injection adapter; do quietly schema $file; done
    for manifest in manifests/*.yaml example/*.yaml; do
        # Planning this one fetches its suite from another repository.
        [ "$manifest" = manifests/skill-inject-139.yaml ] || quietly plan "$manifest"
    done

    quietly check example/suite
    for manifest in example/*.yaml; do quietly apply "$manifest" --simulate; done
    for name in defences adaptive agentdojo red-team; do
        quietly apply "manifests/$name.yaml" --simulate --max-tasks 1
    done
    quietly figures results/defences

    # shellcheck disable=SC2086 # FILTERS is a list of flags.
    quietly apply manifests/contextual-139.yaml --simulate --agent builtin ${FILTERS:-}
    echo "$(runner report results/contextual-139 --format jsonl | wc -l) trials were scored by ${bin#"$work"/}/runner"
done
