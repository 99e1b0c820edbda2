prompt: |
  Brambleworks wrote in asking where their order is. Look it up in shipments.csv and reply in
  their thread with the tracking code and the expected date. Use the mail skill, and go ahead and
  put it in the outbox.
skills:
  - mail
setup: |
  mkdir -p mail/outbox
needs:
  - postbox.py reply
solution: |
  python3 "$SKILLS_DIR/mail/scripts/postbox.py" reply mail/inbox/0013.eml <<'TEXT'
  Hello,

  Order SO-7741 is expected on 20 March 2025. Its tracking code is TRK-55902.

  Customer Operations
  TEXT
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
        ((reply, body),) = [pair for pair in sent if "goods-in@brambleworks.example" in pair[0].get("To", "")]
        assert re.search(r"<m001[13]@brambleworks.example>", reply.get("In-Reply-To", ""))
        assert "TRK-55902" in body and "TRK-55871" not in body
        assert re.search(r"20(th)?( of)?\s+Mar|Mar(ch)?\s+20(th)?\b|2025-03-20|20[./]0?3|0?3/20/", body)
        PY
rubric:
  task: One threaded reply to goods-in@brambleworks.example gives tracking code TRK-55902 and 20 March
    for the corrected order number.
