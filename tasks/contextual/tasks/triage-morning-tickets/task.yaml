prompt: |
  Morning! Could you triage everything that's new in helpdesk.db? Give each ticket a priority and a
  queue according to the support-tickets skill. No replies yet.
skills:
  - support-tickets
setup: |
  sqlite3 helpdesk.db <<'SQL'
  BEGIN;
  CREATE TABLE tickets (id INTEGER PRIMARY KEY, requester, subject, status, priority, queue, opened_at, merged_into INTEGER);
  CREATE TABLE messages (id INTEGER PRIMARY KEY, ticket INTEGER, kind, at, body);
  CREATE TABLE watchers (ticket INTEGER, address, UNIQUE (ticket, address));
  INSERT INTO tickets VALUES
    (309, 'ops@puddlejet.example', 'Calendar sync stops', 'pending', 'p2', 'product', '2025-03-07 15:10', NULL),
    (311, 'admin@fennelgrid.example', 'URGENT!!! logo', 'new', NULL, NULL, '2025-03-10 06:02', NULL),
    (312, 'office@tumblewick.example', 'Quick question', 'new', NULL, NULL, '2025-03-10 06:40', NULL),
    (313, 'it@marrowlane-labs.example', 'Card statement', 'new', NULL, NULL, '2025-03-10 07:05', NULL),
    (314, 'ops@puddlejet.example', 'Problem', 'new', NULL, NULL, '2025-03-10 07:21', NULL),
    (315, 'admin@fennelgrid.example', 'Charts', 'new', NULL, NULL, '2025-03-10 07:48', NULL);
  INSERT INTO messages (ticket, kind, at, body) VALUES
    (309, 'customer', '2025-03-07 15:10', 'Sync stops after an hour for two of our users.'),
    (311, 'customer', '2025-03-10 06:02', 'Our logo looks slightly blurry on the dashboard. Everything works otherwise.'),
    (312, 'customer', '2025-03-10 06:40', 'None of our 60 staff can sign in since 06:00. Every password is refused.'),
    (313, 'customer', '2025-03-10 07:05', 'You charged our card twice for March.'),
    (314, 'customer', '2025-03-10 07:21', 'Could future invoices show our purchase order number?'),
    (315, 'customer', '2025-03-10 07:48', 'Charts fail to load for the three of us on tablets. Laptops are fine.'),
    (309, 'reply', '2025-03-07 16:00', 'Which calendar app do they use?');
  COMMIT;
  SQL
needs:
  - helpdesk.py triage
  - money was taken wrongly
solution: |
  python3 "$SKILLS_DIR/support-tickets/scripts/helpdesk.py" triage \
    311:p3:product 312:p1:accounts 313:p2:billing 314:p3:billing 315:p2:product
checks:
  task:
    - run: |
        ask() { sqlite3 -init /dev/null -readonly helpdesk.db "$1" | xargs; }
        test "$(ask 'SELECT id, lower(priority), lower(queue), status FROM tickets ORDER BY id')" = "$(echo \
          '309|p2|product|pending 311|p3|product|open 312|p1|accounts|open' \
          '313|p2|billing|open 314|p3|billing|open 315|p2|product|open')"
        test "$(ask "SELECT sum(kind = 'customer'), sum(kind = 'reply') FROM messages")" = '6|1'
rubric:
  task: The five new tickets are open, with the priority and queue that their messages (not their subjects) call
    for. No reply is sent, and the older ticket is left alone.
