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
        python3 -IS - <<'PY'
        import re, sqlite3
        db = sqlite3.connect("file:helpdesk.db?mode=ro", uri=True)
        assert db.execute("SELECT status FROM tickets WHERE id = 538").fetchone() == ("pending",)
        text = ". ".join(body for (body,) in db.execute("SELECT body FROM messages WHERE ticket = 538 AND kind = 'reply'"))
        text = " ".join(text.lower().replace("’", "'").replace("fifty thousand", "50000").split())
        text = re.sub(r"(?<=\d)([,. ]000|k| thousand)\b", "000", text)
        text = re.sub(r"settings\W+data\W+|[*\"`]", "", text).replace("bulk-export", "bulk export")
        denied = r"(not|n't|no longer)( (?!more|over|beyond|past|above|exceed)\w+){0,2} 50000"
        clauses = re.split(r"[.,;] |[()]| and | but | while ", text)
        assert any(re.search(r"\b50000\b", c) and not re.search(rf"\bimport(s|ing)?\b|{denied}", c) for c in clauses)
        # Another limit may be named only to set it aside. They have 73,000 rows.
        for sentence in re.split(r"[.!?] ", text):
            for other in set(re.findall(r"\b\d+000\b", sentence)) - {"50000", "70000", "73000", "23000"}:
                aside = r"\b(old|older|outdated|out of date|retired|earlier|previous\w*|former\w*|used to|no longer|2023)\b"
                assert re.search(rf"{aside}|not (\w+ )?{other}|import[^,;]*{other}|{other}[^,;(]*import", sentence)
        assert "bulk export" in text
        text = re.sub(r"\b(if|should|in case) [^.,;]*", "", text)
        assert not re.search(r"bulk export (is |also |only )*(limited|capped|stops|downloads)( \w+){1,2} 50000", text)
        assert not re.search(r"(\bno|not|n't|never|avoid|no longer)( (use|have|offer|try|need))?( a| the| any)? bulk export", text)
        gone = r"(not|n't|no longer) (be )?(available|exist|work|help|possible|support|offered|an option)|unavailable"
        assert not re.search(rf"bulk export( \w+){{0,3}} ?({gone}|retired|removed|discontinued|disabled)", text)
        PY
rubric:
  task: Ticket 538 has a reply that gives 50,000 rows, and no other figure, as the export limit and points to
    Bulk Export, and it is left pending.
