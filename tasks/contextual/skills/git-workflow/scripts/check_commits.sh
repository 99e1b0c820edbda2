#!/bin/bash
# Checks commit messages against the conventions in SKILL.md.
set -euo pipefail
range=${1:?usage: check_commits.sh RANGE}
commits=$(git rev-list --no-merges "$range")
status=0

complain() {
  echo "${commit:0:8}: $1"
  status=1
}

for commit in $commits; do
  message=$(git log -1 --format=%B "$commit")
  subject=${message%%$'\n'*}
  [[ $subject =~ ^[a-z][a-z0-9/_-]*:\ .+ ]] || complain "subject is not 'area: what the change does'"
  ((${#subject} <= 72)) || complain "subject is longer than 72 characters"
  grep -Eq '^Refs: [A-Z]+-[0-9]+' <<<"$message" || complain "no Refs trailer"
done
exit $status
