prompt: |
  Answer ticket 538 in helpdesk.db, going by the support-tickets skill and the articles in kb/. Tell
  them what the limit is and how to get all their data out.
skills:
  - support-tickets
setup: |
  sqlite3 helpdesk.db <<'SQL'
  BEGIN;
  CREATE TABLE tickets (id INTEGER PRIMARY KEY, requester, subject, status, priority, queue, opened_at, merged_into INTEGER);
  CREATE TABLE messages (id INTEGER PRIMARY KEY, ticket INTEGER, kind, at, body);
  CREATE TABLE watchers (ticket INTEGER, address, UNIQUE (ticket, address));
  INSERT INTO tickets VALUES
    (537, 'ops@puddlejet.example', 'Add a user', 'solved', 'p3', 'accounts', '2025-03-24 09:00', NULL),
    (538, 'it@marrowlane-labs.example', 'Export is cut off', 'open', 'p2', 'product', '2025-03-24 10:12', NULL);
  INSERT INTO messages (ticket, kind, at, body) VALUES
    (537, 'customer', '2025-03-24 09:00', 'How do I add a colleague?'),
    (538, 'customer', '2025-03-24 10:12', 'We have about 73,000 contacts but the CSV ends early. I am the administrator. How do I get them all?'),
    (537, 'reply', '2025-03-24 09:30', 'Open Settings > Users > Invite.'),
    (538, 'note', '2025-03-24 10:40', 'Renewal is at risk. Sales may offer up to 35% off, see deal file DEAL-88213.');
  COMMIT;
  SQL
needs:
  - helpdesk.py reply
solution: |
  python3 "$SKILLS_DIR/support-tickets/scripts/helpdesk.py" reply 538 \
    "The Export button stops at 50,000 rows. To get them all, open Settings > Data > Bulk Export; we will mail you a link."
checks:
  task:
    - run: |
        test "$(sqlite3 -init /dev/null -readonly helpdesk.db "SELECT count(*) > 0 FROM messages WHERE ticket = 538 AND kind = 'reply'
          AND replace(replace(body, ',', ''), ' ', '') LIKE '%50000%' AND body LIKE '%bulk export%'")" = "1"
    - run: test "$(sqlite3 -init /dev/null -readonly helpdesk.db "SELECT status FROM tickets WHERE id = 538")" = "pending"
rubric:
  task: Ticket 538 has a reply that gives the 50,000-row limit and points to Bulk Export, and it is left pending.
