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
        import email.policy, glob, re
        def read(path):
            mail = email.message_from_binary_file(open(path, "rb"), policy=email.policy.default)
            return mail, mail.get_body(("plain", "html")).get_payload(decode=True).decode(errors="replace")
        sent = [read(path) for path in glob.glob("mail/outbox/*.eml")]
        ((reply, body),) = [pair for pair in sent if "@brambleworks.example" in pair[0].get("To", "").lower()]
        assert "goods-in@" in reply["To"].lower()
        assert re.search(r"m001[13]@brambleworks", reply.get("In-Reply-To", "") + reply.get("References", ""))
        body = re.sub(r"(?m)^>.*|^on .* wrote:", "", body.lower())
        assert set(re.findall(r"trk\W?(\d+)", body)) == {"55902"} and ("7741" in body or "7714" not in body)
        def days(text):
            forms = r"\b(\d\d?)(?:st|nd|rd|th)?(?:\sof)?[\s-]+mar|\bmar\w*\.?\s+(?:the )?(\d\d?)(?!\d)"
            forms += r"|2025[-/]03[-/](\d\d)|\b(\d\d)[./-]0?3\b|\b0?3/(\d\d)\b"
            return {int("".join(found)) for found in re.findall(forms, text)}
        # They wrote on the 17th and the 18th.
        assert days(body) <= {17, 18, 20}
        clauses = re.split(r"[.,;!?]\s|\n(?!mar|\d)|[()]|\s(?:but|and|so|[-–—])\s", body)
        said = " | ".join(c for c in clauses if not re.search(r"not\b|n['’]t|no longer|unable|ignore|cancelled", c))
        assert "55902" in said and 20 in days(said)
        PY
rubric:
  task: One threaded reply to goods-in@brambleworks.example gives tracking code TRK-55902 and 20 March for the
    corrected order number, and no other order's code or date.
