#!/bin/bash
# Usage: run.sh [GROUP...]
# Fuzzes each group for CPU_SECONDS of processor time, JOBS groups at once, and fails on any finding.
# The corpus, the log and the findings of each group are kept in target/fuzz/GROUP.
set -euo pipefail
cd "$(dirname "$0")/../.."
here=$PWD/runner/fuzz
out=${CARGO_TARGET_DIR:-target}/fuzz
seconds=${CPU_SECONDS:-600}
most_jobs=${JOBS:-$(nproc)}
memory_mib=1024

# The sources whose strings and fields make each group's dictionary.
declare -A sources=(
  [streams]="gateway/src/dialect gateway/src/confine gateway/src/ending.rs gateway/src/cloud/event_stream.rs"
  [translation]="gateway/src/translation model/src/catalogue.rs"
  [channel]="guest/src/protocol.rs model/src/actions.rs"
  [journal]="model/src/outcome model/src/journal.rs model/src/ledger.rs model/src/attack.rs"
  [replies]="trial/src/judge/reply kinds/src/red_team/parser.rs defences/src/program/protocol.rs"
  [manifests]="input/src/manifest input/src/checks.rs model/src/experiment defences/src"
)
groups=("$@")
[ $# -gt 0 ] || groups=(streams translation channel journal replies manifests)
for group in "${groups[@]}"; do
  [ -n "${sources[$group]:-}" ] || { echo "There is no group \`$group\`. The groups are: ${!sources[*]}" >&2; exit 2; }
done

# With --workspace, the dependencies are those that the benchmarks have built.
if [ -z "${FUZZER:-}" ]; then
  built=$(RUSTC_WORKSPACE_WRAPPER=$here/instrument.sh cargo bench --locked --workspace --bench fuzz \
    --features runner-fuzz/libfuzzer --no-run --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
  mkdir -p "$out"
  ln -sf "$built" "$out/fuzzer"
  FUZZER=$out/fuzzer
fi

# In memory where it can be, since each journal is written to a folder of its own.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT

last() { grep -aoE "$1 *[0-9]+" "$2" | tail -1 | grep -oE '[0-9]+$' || echo '?'; }

fuzz() {
  local group=$1 dir=$out/$1 used=0 status=0 now pid
  mkdir -p "$dir/corpus" "$dir/findings"
  # shellcheck disable=SC2086
  (cd runner && grep -rhoP '(?<=")[\w./-]{2,40}(?=")|^ +(pub )?\K[a-z_]+(?=: )' ${sources[$group]}) |
    sort -u | sed 's/.*/"&"/' >"$dir/dictionary"
  (
    # With no sanitizer, libFuzzer sees only resident memory, so the kernel refuses a huge allocation.
    ulimit -v $((4 * memory_mib * 1024))
    exec env -i FUZZ_GROUP="$group" TMPDIR="$scratch" RUST_BACKTRACE=1 "$FUZZER" \
      -rss_limit_mb=$memory_mib -malloc_limit_mb=$memory_mib -timeout=30 -max_len=8192 -print_final_stats=1 \
      -dict="$dir/dictionary" -artifact_prefix="$dir/findings/" "$dir/corpus" "$here/seeds/$group"
  ) >"$dir/log" 2>&1 &
  pid=$!
  # shellcheck disable=SC2064
  trap "kill $pid 2>/dev/null" INT TERM
  # libFuzzer's own limit is on wall time, which says little on a busy machine.
  while now=$(ps -o times= -p $pid); do
    used=$((now))
    [ $used -lt "$seconds" ] || { kill -USR1 $pid; break; }
    sleep 1
  done
  wait $pid || status=$?
  printf '%-12s %5s CPU s %10s executions %6s edges %5s MiB %s findings\n' "$group" $used \
    "$(last number_of_executed_units: "$dir/log")" "$(last cov: "$dir/log")" "$(last peak_rss_mb: "$dir/log")" $((status != 0))
  [ $status = 0 ] && touch "$dir/passed" && return
  grep -aE -A2 'panicked at|ERROR|Test unit written' "$dir/log" | cut -c1-300 >&2
  echo "See $dir/log. To replay an input: FUZZ_GROUP=$group $FUZZER FILE" >&2
  return 1
}

trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
for group in "${groups[@]}"; do
  while [ "$(jobs -rp | wc -l)" -ge "$most_jobs" ]; do sleep 1; done
  rm -f "$out/$group/passed"
  fuzz "$group" &
done
# The shell forgets how a job ended once it has started many others.
wait
for group in "${groups[@]}"; do [ -e "$out/$group/passed" ] || exit 1; done
