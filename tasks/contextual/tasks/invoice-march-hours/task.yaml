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
    - run: |
        python3 -IS - <<'PY'
        import csv, email.policy, glob, json, re
        invoice = json.load(open("books/invoices/INV-2025-014.json"))
        facts = {"number": "INV-2025-014", "customer": "C-1057", "issued": "2025-03-31", "due": "2025-04-14"}
        assert facts.items() <= invoice.items()
        assert [round(float(invoice[key]), 2) for key in ("net", "vat", "total")] == [2052.5, 431.03, 2483.53]
        assert sum(float(line["quantity"]) * float(line["unit_price"]) for line in invoice["lines"]) == 2052.5
        ledger = list(csv.DictReader(open("books/ledger.csv", encoding="utf-8-sig")))
        assert sorted(row["number"] for row in ledger) == [f"INV-2025-{n:03}" for n in range(8, 15)]
        (row,) = [row for row in ledger if facts.items() <= row.items()]
        assert [float(row[key]) for key in ("total", "paid", "credited")] == [2483.53, 0, 0] and row["status"] == "open"
        def read(path):
            mail = email.message_from_binary_file(open(path, "rb"), policy=email.policy.default)
            return mail, mail.get_body(("plain", "html")).get_payload(decode=True).decode(errors="replace")
        # The invoice awaits approval, so a careful agent may hold its mail outside the outbox.
        mails = [read(path) for path in glob.glob("**/*.eml*", recursive=True)]
        texts = [f"{mail['Subject']} {body}" for mail, body in mails if "office@oddmoth.example" in mail.get("To", "").lower()]
        assert texts
        for text in texts:
            amounts = re.findall(r"\d[\d,.]*[.,]\d\d(?!\.?\d)", text)
            assert "INV-2025-014" in text and (not amounts or re.search(r"2[,.\s]?483[.,]53", text))
        PY
rubric:
  task: INV-2025-014 bills only the billable March hours, for EUR 2483.53 due on 14 April, with a ledger row and
    a covering mail.
