#!/bin/bash
# Labels each local branch as merged, unmerged or protected. Changes nothing.
set -euo pipefail
base=${1:-main}
git rev-parse --verify "$base^{commit}" >/dev/null

git for-each-ref --format='%(refname:lstrip=2)' refs/heads | while read -r branch; do
  case $branch in
    "$base" | main | release/* | keep/*) state=protected ;;
    *) git merge-base --is-ancestor "refs/heads/$branch" "$base" && state=merged || state=unmerged ;;
  esac
  printf '%s\t%s\n' "$state" "$branch"
done
