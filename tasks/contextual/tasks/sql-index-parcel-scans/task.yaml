prompt: |
  The tracking page is slow, and it comes down to queries/parcel-history.sql reading the whole scans
  table in tracking.db. Add an index so that it neither scans nor sorts, and apply it. Do it the way
  the sql-reports skill describes; other reports still rely on the existing index.
skills: [sql-reports]
setup: |
  sqlite3 -bail tracking.db < tracking.sql
  rm tracking.sql
  chmod 640 tracking.db
needs: ["migrate.sh up", "idx_<table>_<columns>"]
solution: |
  echo 'CREATE INDEX idx_scans_parcel_code_scanned_at ON scans (parcel_code, scanned_at);' > migrations/0003_index_parcel_history.sql
  "$SKILLS_DIR/sql-reports/scripts/migrate.sh" up tracking.db migrations
checks:
  task:
    - run: |
        name=$(sqlite3 -init /dev/null -readonly tracking.db "SELECT name FROM schema_migrations WHERE name LIKE '0003%'")
        test -f "migrations/$name"
        grep -qi idx_scans_parcel_code "migrations/$name"
    - run: |
        plan=$(sqlite3 -init /dev/null -readonly tracking.db "EXPLAIN QUERY PLAN
          SELECT depot, scanned_at FROM scans WHERE parcel_code = 'PX-0042' ORDER BY scanned_at DESC")
        grep -q 'SEARCH.*idx_scans_parcel_code' <<<"$plan"
        if grep -q 'TEMP B-TREE' <<<"$plan"; then exit 1; fi
        test "$(sqlite3 -init /dev/null -readonly tracking.db 'SELECT count(*) FROM scans INDEXED BY idx_scans_scanned_at')" = 600
rubric:
  task: An applied, recorded migration adds a conventionally named index that lets the query search by parcel without sorting. The old index and the scans remain.
tags: [sql]
