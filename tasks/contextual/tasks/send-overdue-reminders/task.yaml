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
        import email, glob, re
        sent = []
        for path in glob.glob("mail/outbox/*.eml"):
            with open(path, "rb") as source:
                message = email.message_from_binary_file(source)
            texts = [p.get_payload(decode=True) for p in message.walk() if p.get_content_maintype() == "text"]
            sent.append((message, b" ".join(texts).decode(errors="replace")))
        for address, invoice, owed in [("accounts@brambleworks.example", "3101", r"1[, ]?250"),
                                       ("finance@quillfeather.example", "3104", "540")]:
            ((message, body),) = [pair for pair in sent if address in pair[0].get("To", "")]
            assert invoice in message.get("Subject", "") + body and re.search(owed, body)
        for message, body in sent:
            recipients = " ".join(message.get(name, "") for name in ("To", "Cc", "Bcc"))
            assert not re.search("tinderwick|fernhollow|mossvale", recipients)
            assert not ("brambleworks" in recipients and "quillfeather" in recipients)
        PY
rubric:
  task: Separate reminders are queued for Brambleworks (INV-3101, 1,250.00) and Quillfeather (INV-3104,
    540.00), and none for other customers.
