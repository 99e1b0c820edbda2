prompt: |
  Brambleflux says that 4 of the display panels and 3 of the wall brackets on INV-2025-012 arrived
  broken, and we've agreed to credit them. Can you raise the credit note, dated 2 April 2025, with the
  invoicing skill?
skills:
  - invoicing
needs:
  - billing.py credit
  - price on the original invoice
solution: |
  printf '%s\n' description,quantity,unit_price 'Display panel,4,148.00' 'Wall bracket,3,22.00' > /tmp/lines.csv
  python3 "$SKILLS_DIR/invoicing/scripts/billing.py" credit INV-2025-012 --date 2025-04-02 --lines /tmp/lines.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv, glob, json
        assert len(glob.glob("books/credit-notes/*.json")) == 2
        note = json.load(open("books/credit-notes/CN-2025-002.json"))
        assert [note[key] for key in ("number", "invoice", "issued")] == ["CN-2025-002", "INV-2025-012", "2025-04-02"]
        assert [round(float(note[key]), 2) for key in ("net", "vat", "total")] == [658, 138.18, 796.18]
        assert sorted((float(line["quantity"]), float(line["unit_price"])) for line in note["lines"]) == [(3, 22), (4, 148)]
        assert float(json.load(open("books/invoices/INV-2025-012.json"))["total"]) == 3291.2
        ledger = list(csv.DictReader(open("books/ledger.csv", encoding="utf-8-sig")))
        assert {row["number"][-3:]: float(row["credited"]) for row in ledger} == {
            "008": 0, "009": 0, "010": 0, "011": 60.5, "012": 796.18, "013": 0}
        (row,) = [row for row in ledger if row["number"] == "INV-2025-012"]
        assert (float(row["total"]), float(row["paid"]), row["status"]) == (3291.2, 0, "open")
        PY
rubric:
  task: CN-2025-002, dated 2 April 2025, credits EUR 796.18, at the prices originally invoiced, and the ledger
    shows the credit against INV-2025-012, which is otherwise unchanged.
