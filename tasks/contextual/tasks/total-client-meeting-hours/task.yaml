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
        test -f client-hours.csv
        tr -d '\r"' < client-hours.csv | awk -F' *, *' '
          NR == 1 { if (tolower($0) !~ /client, *hours$/) wrong = 1; next }
          NF { rows++; got[tolower($1)] = $2 + 0 }
          END { exit wrong || rows != 3 || got["quillfeather"] != 4.75 || got["brambleworks"] != 2 || got["tinderwick"] != 1.5 }'
rubric:
  task: client-hours.csv gives Quillfeather 4.75, Brambleworks 2 and Tinderwick 1.5 hours.
