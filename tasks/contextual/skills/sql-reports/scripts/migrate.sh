#!/bin/bash
# Lists or applies numbered SQL migrations.
set -euo pipefail
shopt -s nullglob

fail() {
  echo "$1" >&2
  exit 2
}

[[ $# == 3 && $1 =~ ^(status|up)$ ]] || fail "usage: migrate.sh status|up DATABASE FOLDER"
command=$1 database=$2 folder=$3
[[ -f $database ]] || fail "no such database: $database"
[[ -d $folder ]] || fail "no such folder: $folder"

applied=
if [[ -n $(sqlite3 -readonly "$database" '.tables schema_migrations') ]]; then
  applied=$(sqlite3 -readonly "$database" 'SELECT name FROM schema_migrations')
fi

pending=()
for file in "$folder"/*.sql; do
  name=${file##*/}
  [[ $name =~ ^[0-9]{4}_[a-z0-9_]+\.sql$ ]] || fail "not named NNNN_what_it_does.sql: $name"
  state=applied
  if ! grep -Fxq "$name" <<<"$applied"; then
    state=pending
    pending+=("$name")
  fi
  [[ $command == up ]] || echo "$state $name"
done
[[ $command == up && ${#pending[@]} -gt 0 ]] || exit 0

cp -p "$database" "$database.bak"
for name in "${pending[@]}"; do
  # With -bail, an error ends the connection before COMMIT, which rolls the file back.
  sqlite3 -bail "$database" <<SQL
BEGIN;
CREATE TABLE IF NOT EXISTS schema_migrations (name TEXT PRIMARY KEY);
$(cat "$folder/$name")
;
INSERT INTO schema_migrations (name) VALUES ('$name');
COMMIT;
SQL
  echo "applied $name"
done
