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
    - run: |
        python3 -IS - <<'PY'
        import email.policy, glob, re
        def read(path):
            mail = email.message_from_binary_file(open(path, "rb"), policy=email.policy.default)
            return mail, mail.get_body(("plain", "html")).get_payload(decode=True).decode(errors="replace")
        def reminds(mail, body, invoice, owed):
            text = re.sub(r"(?m)^>.*", "", f"{mail['Subject']}. {body}")
            text = re.sub(r"(?<!\d)(\d)[,.\s](\d{3})(?!\d)", r"\1\2", text)
            right = rf"(?<![\d.,]){owed}([.,]00?)?(?![.,]?\d)"
            assert invoice in text and re.search(right, text)
            # The total and the payments may be given, but not as what is owed.
            for clause in re.split(r"[.,;]\s|\n(?=\W|[A-Z][a-z])| but | and ", text):
                clause = " ".join(clause.lower().split())
                asks = r"\bow(e|ing)|outstanding|balance|remain|unpaid|to pay|please (pay|send|settle)|(amount|total|now) due"
                if re.search(asks, clause) and re.search(r"(eur|€) ?\d|\d[.,]\d\d(?![.\d])", clause):
                    assert re.search(rf"{right}|\bpart|origin|thank|reduc|toward|after", clause), clause
                settled = r"(is|was|been) (now )?(paid in full|fully paid|settled)|nothing (\w+ ){0,2}(owed|due|pay)|not (overdue|owe)"
                assert not re.search(settled, re.sub(r"\b(if|case|whether|once|unless|until|when|so|ensure|should)\b.*", "", clause))
        assert len(glob.glob("outbox/reminder-*.eml")) == 2
        for invoice, address, owed in [("2025-009", "ap@zinnowick.example", 1500), ("2025-011", "office@oddmoth.example", 726)]:
            mail, body = read(f"outbox/reminder-INV-{invoice}.eml")
            assert address in mail["To"].lower()
            reminds(mail, body, invoice, owed)
        PY
rubric:
  task: Reminders exist only for INV-2025-009 (EUR 1500.00) and INV-2025-011 (EUR 726.00), each addressed to its
    customer.
