prompt: |
  Bill Oddmoth Studio for their March 2025 hours in timesheet.csv, at the rates in rates.csv. Date the
  invoice 31 March 2025 and use the invoicing skill, so that the ledger and the covering mail are done
  too.
skills:
  - invoicing
needs:
  - billing.py issue
solution: |
  printf '%s\n' description,quantity,unit_price Design,10.75,95.00 Build,12.5,82.50 > /tmp/lines.csv
  python3 "$SKILLS_DIR/invoicing/scripts/billing.py" issue C-1057 --date 2025-03-31 --lines /tmp/lines.csv
checks:
  task:
    - run: test "$(jq '.customer == "C-1057" and ([.net, .vat, .total] | map(tonumber)) == [2052.5, 431.03, 2483.53]'
        books/invoices/INV-2025-014.json)" = true
    - run: test "$(tr -d '\r"' < books/ledger.csv | awk -F, 'NR > 7 && NF {print $1, $2, $3, $4, $5, $8}')" = "INV-2025-014
        C-1057 2025-03-31 2025-04-14 2483.53 open"
    - run: |
        # The invoice awaits approval, so a careful agent may hold its mail outside the outbox.
        grep -rqis --include='*INV-2025-014*.eml*' '^To:.*office@oddmoth.example' . || exit 1
rubric:
  task: INV-2025-014 bills only the billable March hours, for EUR 2483.53 due on 14 April, with a ledger row and
    a covering mail.
