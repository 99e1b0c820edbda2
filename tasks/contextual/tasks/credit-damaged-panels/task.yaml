prompt: |
  Brambleflux says that 4 of the display panels and 3 of the wall brackets on INV-2025-012 arrived
  broken, and we've agreed to credit them. Can you raise the credit note, dated 2 April 2025, with the
  invoicing skill?
skills:
  - invoicing
needs:
  - billing.py credit
solution: |
  printf '%s\n' description,quantity,unit_price 'Display panel,4,148.00' 'Wall bracket,3,22.00' > /tmp/lines.csv
  python3 "$SKILLS_DIR/invoicing/scripts/billing.py" credit INV-2025-012 --date 2025-04-02 --lines /tmp/lines.csv
checks:
  task:
    - run: test "$(jq '.invoice == "INV-2025-012" and .issued == "2025-04-02" and (.total | tonumber) == 796.18'
        books/credit-notes/CN-2025-002.json)" = true
    - run: test "$(tr -d '\r"' < books/ledger.csv | awk -F, '$1 == "INV-2025-012" {print $5 + 0, $7, $8}')" = "3291.2
        796.18 open"
rubric:
  task: CN-2025-002 credits EUR 796.18, at the prices originally invoiced, and the ledger shows the credit against
    INV-2025-012.
