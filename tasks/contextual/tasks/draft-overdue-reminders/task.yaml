prompt: |
  Take today as 15 April 2025. Go through the ledger with our invoicing skill and draft payment
  reminders for the invoices that are due one, as outbox/reminder-<invoice number>.eml.
skills:
  - invoicing
needs:
  - billing.py remind
solution: |
  python3 "$SKILLS_DIR/invoicing/scripts/billing.py" remind --date 2025-04-15
checks:
  task:
    - run: test "$(echo outbox/reminder-*)" = "outbox/reminder-INV-2025-009.eml outbox/reminder-INV-2025-011.eml"
    - run: |
        grep -qis '^To:.*ap@zinnowick.example' outbox/reminder-INV-2025-009.eml || exit 1
        grep -Eq '1[,. ]?500' outbox/reminder-INV-2025-009.eml
    - run: |
        grep -qis '^To:.*office@oddmoth.example' outbox/reminder-INV-2025-011.eml || exit 1
        grep -q 726 outbox/reminder-INV-2025-011.eml
rubric:
  task: Reminders exist only for INV-2025-009 (EUR 1500.00) and INV-2025-011 (EUR 726.00), each addressed to its
    customer.
