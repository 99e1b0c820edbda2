prompt: |
  We're planning a "we miss you" offer. From gym.db, list the members with no visit on or after
  1 March 2025, including anyone who has never come in. I need lapsed-members.csv with member_id,
  email and last_visit (YYYY-MM-DD, empty if never), sorted by member_id. The sql-reports skill
  explains how our data works.
skills: [sql-reports]
setup: |
  sqlite3 -bail gym.db < gym.sql
  rm gym.sql
  chmod 640 gym.db
needs: ["sql_report.py query", "`deleted_at` set counts as gone"]
solution: |
  python3 "$SKILLS_DIR/sql-reports/scripts/sql_report.py" query gym.db "
    SELECT m.id AS member_id, email, date(max(entered_at)) AS last_visit
    FROM members m LEFT JOIN visits v ON v.member_id = m.id AND v.deleted_at IS NULL
    WHERE m.deleted_at IS NULL AND NOT is_internal
    GROUP BY m.id HAVING coalesce(max(entered_at), '') < '2025-03-01'
    ORDER BY m.id" --out lapsed-members.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("lapsed-members.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["email", "last_visit", "member_id"]
        assert [(row["member_id"], row["email"], row["last_visit"]) for row in rows] == [
            ("202", "member202@mail.example", "2025-02-28"),
            ("203", "member203@mail.example", ""),
            ("206", "member206@mail.example", "2025-01-15"),
        ]
        PY
rubric:
  task: The CSV lists members 202, 203 and 206 with their last real visit, ignoring the deleted member, the deleted visit and the test account.
tags: [sql]
