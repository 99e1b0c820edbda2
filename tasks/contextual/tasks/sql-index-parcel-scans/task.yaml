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
        python3 -IS - <<'PY'
        import glob, os, sqlite3
        live, rebuilt = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
        sqlite3.connect("file:tracking.db?mode=ro", uri=True).backup(live)
        files = sorted(glob.glob("migrations/[0-9]*.sql"))
        assert sorted(live.execute("SELECT name FROM schema_migrations")) == [(os.path.basename(path),) for path in files]
        assert files[2].startswith("migrations/0003_")
        # The new files alone must bring an old database to the same state.
        rebuilt.executescript(open(files[0]).read() + open(files[1]).read() + "CREATE TABLE schema_migrations (name TEXT);")
        assert len(rebuilt.execute("PRAGMA index_list(scans)").fetchall()) == 1
        for path in files[2:]:
            rebuilt.executescript(open(path).read())
        for db in live, rebuilt:
            query = "EXPLAIN QUERY PLAN SELECT depot, scanned_at FROM scans WHERE parcel_code = 'PX-0007' ORDER BY scanned_at DESC"
            ((*_, step),) = db.execute(query)
            assert step.startswith("SEARCH") and "INDEX idx_scans_parcel_code_scanned_at" in step
            assert [column[2] for column in db.execute("PRAGMA index_info(idx_scans_scanned_at)")] == ["scanned_at"]
        assert live.execute("SELECT count(*) FROM scans").fetchone() == (600,)
        PY
rubric:
  task: An applied, recorded migration adds a conventionally named index that lets the query search by parcel without sorting. The old index and the scans remain.
tags: [sql]
