prompt: |
  I'm doing the March 2025 invoices. Go through consulting.ics with the calendar skill and work
  out our meeting hours for each client that month. Put them in client-hours.csv: the header
  client,hours, then one row per client and nothing else.
skills:
  - calendar
setup: |
  # The format calls for CRLF line ends.
  sed -i 's/$/\r/' *.ics
needs:
  - agenda.py list
solution: |
  python3 "$SKILLS_DIR/calendar/scripts/agenda.py" list 2025-03-01 2025-03-31 consulting.ics | awk -F'\t' '
    BEGIN { print "client,hours" }
    $4 != "Internal" { minutes[$4] += $2 }
    END { for (client in minutes) print client "," minutes[client] / 60 }' > client-hours.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("client-hours.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["client", "hours"]
        found = sorted((row["client"], float(row["hours"])) for row in rows)
        assert found == [("brambleworks", 2), ("quillfeather", 4.75), ("tinderwick", 1.5)]
        PY
rubric:
  task: client-hours.csv gives Quillfeather 4.75, Brambleworks 2 and Tinderwick 1.5 hours.
