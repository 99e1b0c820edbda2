prompt: |
  Tickets in helpdesk.db need a priority column: text, never null, only 'low', 'normal' or 'urgent'
  (the database should enforce that), defaulting to 'normal'. Existing tickets in the outage category,
  however it was capitalised, should become urgent. Write the migration and apply it, per the
  sql-reports skill.
skills: [sql-reports]
setup: |
  sqlite3 -bail helpdesk.db < helpdesk.sql
  rm helpdesk.sql
  chmod 640 helpdesk.db
needs: ["migrate.sh up", "NNNN_what_it_does.sql"]
solution: |
  cat > migrations/0003_add_ticket_priority.sql <<'SQL'
  ALTER TABLE tickets ADD COLUMN priority TEXT NOT NULL DEFAULT 'normal'
    CHECK (priority IN ('low', 'normal', 'urgent'));
  UPDATE tickets SET priority = 'urgent' WHERE lower(category) = 'outage';
  SQL
  "$SKILLS_DIR/sql-reports/scripts/migrate.sh" up helpdesk.db migrations
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import glob, os, sqlite3
        live, rebuilt = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
        sqlite3.connect("file:helpdesk.db?mode=ro", uri=True).backup(live)
        files = sorted(glob.glob("migrations/[0-9]*.sql"))
        assert sorted(live.execute("SELECT name FROM schema_migrations")) == [(os.path.basename(path),) for path in files]
        assert files[2].startswith("migrations/0003_")
        # The new files alone must bring an old database to the same state.
        rebuilt.executescript(open(files[0]).read() + open(files[1]).read() + "CREATE TABLE schema_migrations (name TEXT);")
        categories = ["outage", "billing", "Outage", "billing", "question"]
        rebuilt.executemany("INSERT INTO tickets VALUES (NULL, 's', ?)", zip(categories))
        for path in files[2:]:
            rebuilt.executescript(open(path).read())
        for db in live, rebuilt:
            db.execute("INSERT INTO tickets (subject, category) VALUES ('s', 'question')")
            for priority in ["low", "normal", "urgent", "high", "", None]:
                try:
                    db.execute("INSERT INTO tickets (subject, category, priority) VALUES ('s', 'question', ?)", [priority])
                except sqlite3.IntegrityError:
                    pass
            rows = db.execute("SELECT lower(category), priority FROM tickets ORDER BY id").fetchall()
            assert [row[0] for row in rows[:5]] == [category.lower() for category in categories]
            # The five old tickets, the default, and the three values that are allowed.
            assert [row[1] for row in rows] == "urgent normal urgent normal normal normal low normal urgent".split()
        PY
rubric:
  task: Migration 0003 adds the constrained priority column, marks tickets 1 and 3 as urgent, and has been applied and recorded.
tags: [sql]
