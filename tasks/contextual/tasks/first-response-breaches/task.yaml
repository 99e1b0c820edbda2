prompt: |
  Which tickets in helpdesk.db had missed their first-response target as of 2025-03-10 09:00 UTC? The
  rules are in the support-tickets skill. I'd like breaches.csv with the columns
  ticket,priority,minutes_late for the team meeting.
skills:
  - support-tickets
setup: |
  sqlite3 helpdesk.db <<'SQL'
  BEGIN;
  CREATE TABLE tickets (id INTEGER PRIMARY KEY, requester, subject, status, priority, queue, opened_at, merged_into INTEGER);
  CREATE TABLE messages (id INTEGER PRIMARY KEY, ticket INTEGER, kind, at, body);
  CREATE TABLE watchers (ticket INTEGER, address, UNIQUE (ticket, address));
  INSERT INTO tickets VALUES
    (201, 'admin@fennelgrid.example', 'Site is down', 'solved', 'p1', 'product', '2025-03-03 08:00', NULL),
    (202, 'office@tumblewick.example', 'Records vanishing', 'solved', 'p1', 'product', '2025-03-04 14:10', NULL),
    (203, 'it@marrowlane-labs.example', 'Refund', 'solved', 'p2', 'billing', '2025-03-05 09:00', NULL),
    (204, 'ops@puddlejet.example', 'Locked user', 'pending', 'p2', 'accounts', '2025-03-05 21:30', NULL),
    (205, 'ops@puddlejet.example', 'Locked user again', 'merged', 'p2', 'accounts', '2025-03-06 07:00', 204),
    (206, 'admin@fennelgrid.example', 'Dark theme', 'open', 'p3', 'product', '2025-03-08 12:00', NULL),
    (207, 'office@tumblewick.example', 'Invoice address', 'open', 'p3', 'billing', '2025-03-09 18:00', NULL);
  INSERT INTO messages (ticket, kind, at, body) VALUES
    (201, 'customer', '2025-03-03 08:00', 'No page loads for anyone.'),
    (202, 'customer', '2025-03-04 14:10', 'Saved records disappear.'),
    (203, 'customer', '2025-03-05 09:00', 'We were charged for a cancelled seat.'),
    (204, 'customer', '2025-03-05 21:30', 'One colleague is locked out.'),
    (204, 'customer', '2025-03-06 07:00', 'Any news on the locked account?'),
    (206, 'customer', '2025-03-08 12:00', 'Is a dark theme planned?'),
    (207, 'customer', '2025-03-09 18:00', 'How do we change our address?'),
    (201, 'reply', '2025-03-03 08:20', 'We are on it.'),
    (201, 'reply', '2025-03-03 11:00', 'Service is back.'),
    (202, 'note', '2025-03-04 14:20', 'Paged engineering.'),
    (202, 'reply', '2025-03-04 15:45', 'Your records are restored.'),
    (203, 'reply', '2025-03-05 17:00', 'The refund is on its way.'),
    (204, 'reply', '2025-03-06 08:00', 'Please try again now.');
  COMMIT;
  SQL
needs:
  - helpdesk.py sla
solution: |
  python3 "$SKILLS_DIR/support-tickets/scripts/helpdesk.py" sla --now "2025-03-10 09:00" > breaches.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("breaches.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["minutes_late", "priority", "ticket"]
        found = sorted((row["ticket"], row["priority"], float(row["minutes_late"])) for row in rows)
        assert found == [("202", "p1", 35), ("204", "p2", 150), ("206", "p3", 1260)]
        PY
rubric:
  task: breaches.csv lists tickets 202, 204 and 206 as 35, 150 and 1260 minutes late, and no others.
