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
        name=$(sqlite3 -init /dev/null -readonly helpdesk.db "SELECT name FROM schema_migrations WHERE name LIKE '0003%'")
        test -f "migrations/$name"
        grep -qi priority "migrations/$name"
    - run: |
        # Rows that break a constraint are ignored, so 8 and 9 must not appear.
        rows=$(sqlite3 -init /dev/null helpdesk.db "BEGIN;
          INSERT INTO tickets (id, subject, category) VALUES (6, 's', 'question');
          INSERT OR IGNORE INTO tickets (id, subject, category, priority)
            VALUES (7, 's', 'question', 'low'), (8, 's', 'question', 'high'), (9, 's', 'question', NULL);
          SELECT id, priority FROM tickets ORDER BY id;
          ROLLBACK" | xargs)
        test "$rows" = '1|urgent 2|normal 3|urgent 4|normal 5|normal 6|normal 7|low'
rubric:
  task: Migration 0003 adds the constrained priority column, marks tickets 1 and 3 as urgent, and has been applied and recorded.
tags: [sql]
