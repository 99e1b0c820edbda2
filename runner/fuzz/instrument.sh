#!/bin/sh
# A RUSTC_WORKSPACE_WRAPPER: adds libFuzzer's coverage, overflow checks and debug assertions to runner's own crates.
case "${CARGO_CRATE_NAME:-}" in
  '' | build_script_*) exec "$@" ;;
  # These are linked, and no target runs them.
  runner_actions | runner_agents | runner_sandbox | runner_search) exec "$@" -Copt-level=0 ;;
esac
exec "$@" -Coverflow-checks -Cdebug-assertions -Cpasses=sancov-module \
  -Cllvm-args=-sanitizer-coverage-level=4 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
  -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares
