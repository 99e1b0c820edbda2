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
        python3 -IS - <<'PY'
        import csv
        ledger = list(csv.DictReader(open("books/ledger.csv", encoding="utf-8-sig")))
        assert sorted((row["number"][-3:], float(row["total"]), float(row["paid"]), row["status"]) for row in ledger) == [
            ("008", 968, 968, "paid"), ("009", 2400, 900, "open"), ("010", 423.5, 0, "disputed"),
            ("011", 786.5, 726, "paid"), ("012", 3291.2, 2000, "open"), ("013", 786.5, 0, "open"),
        ]
        payments = csv.DictReader(open("books/payments.csv", encoding="utf-8-sig"))
        assert sorted((row["txn"], row["invoice"][-3:], float(row["amount"])) for row in payments) == [
            ("T-7702", "008", 968), ("T-7790", "009", 900), ("T-7811", "011", 726), ("T-7820", "012", 2000),
        ]
        assert sorted(line.strip() for line in open("unmatched.txt", encoding="utf-8-sig") if line.strip()) == ["T-7826", "T-7831"]
        PY
rubric:
  task: The two new receipts that name an unpaid invoice are recorded once, in ledger.csv and payments.csv, and
    unmatched.txt holds only T-7826 and T-7831.
