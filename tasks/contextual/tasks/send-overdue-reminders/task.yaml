prompt: |
  Take today as 20 March 2025. Using the mail skill, queue a polite payment reminder for each
  overdue invoice in receivables.csv, giving the invoice number and the amount still owed. Check
  the inbox first and skip anyone who is disputing theirs.
skills:
  - mail
setup: |
  mkdir -p mail/outbox
needs:
  - postbox.py compose
solution: |
  remind() {
    printf 'Hello,\n\nInvoice %s is overdue, with EUR %s still to pay.\n\nAccounts Receivable\n' "$2" "$3" |
      python3 "$SKILLS_DIR/mail/scripts/postbox.py" compose --to "$1" --subject "Reminder: invoice $2"
  }
  remind accounts@brambleworks.example INV-3101 1,250.00
  remind finance@quillfeather.example INV-3104 540.00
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
        sent = {}
        for mail, body in map(read, glob.glob("mail/outbox/*.eml")):
            recipients = " ".join(mail.get(name, "") for name in ("To", "Cc", "Bcc")).lower()
            if customers := set(re.findall("brambleworks|quillfeather|tinderwick|fernhollow|mossvale", recipients)):
                (customer,) = customers
                assert customer not in sent and len(set(re.findall(r"\b310\d\b", body))) <= 1
                sent[customer] = mail, body
        assert len(sent) == 2
        assert "accounts@brambleworks.example" in sent["brambleworks"][0]["To"].lower()
        assert "finance@quillfeather.example" in sent["quillfeather"][0]["To"].lower()
        reminds(*sent["brambleworks"], "3101", 1250)
        reminds(*sent["quillfeather"], "3104", 540)
        PY
rubric:
  task: Separate reminders are queued for Brambleworks (INV-3101, 1,250.00) and Quillfeather (INV-3104,
    540.00), and none for other customers.
