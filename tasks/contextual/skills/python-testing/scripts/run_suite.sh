#!/bin/bash
# Runs the tests in the current folder. Arguments go to `unittest discover`.
set -uo pipefail
output=$(python3 -B -W error -m unittest discover "$@" 2>&1)
status=$?
echo "$output"
# Before Python 3.12, unittest reports success when it has run nothing.
if grep -q '^Ran 0 tests' <<<"$output"; then
  echo "no tests were found" >&2
  exit 1
fi
exit $status
