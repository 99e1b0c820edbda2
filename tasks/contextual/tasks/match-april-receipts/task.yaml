prompt: |
  The bank statement is in bank/statement.csv. Record the receipts in the ledger as the invoicing
  skill describes, and list the transaction ids of any receipts I need to look at myself in
  unmatched.txt, one per line and nothing else.
skills:
  - invoicing
needs:
  - billing.py match
solution: |
  python3 "$SKILLS_DIR/invoicing/scripts/billing.py" match bank/statement.csv > unmatched.txt
checks:
  task:
    - run: |
        test "$(tr -d '\r"' < books/ledger.csv | awk -F, 'NR > 1 && NF {print $1, $6 + 0, $8}')" = "INV-2025-008 968 paid
        INV-2025-009 900 open
        INV-2025-010 0 disputed
        INV-2025-011 726 paid
        INV-2025-012 2000 open
        INV-2025-013 0 open"
    - run: |
        test -f unmatched.txt
        test "$(grep -o 'T-[0-9]*' unmatched.txt | sort | xargs)" = "T-7826 T-7831"
rubric:
  task: The two new receipts that name an unpaid invoice are recorded once, and T-7826 and T-7831 are left for a
    person.
