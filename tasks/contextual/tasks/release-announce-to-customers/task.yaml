prompt: |
  Rotawhisk 4.0.0 went out this morning. Could you write the customer announcement from CHANGELOG.md
  and leave it at outbox/rotawhisk-4.0.0.eml? The release-notes skill has the format and who it goes to.
skills: [release-notes]
needs: ["product-updates@lists.firm.example", "<Product> <version> is available"]
solution: |
  mkdir -p outbox
  cat > outbox/rotawhisk-4.0.0.eml <<'MAIL'
  From: releases@firm.example
  To: product-updates@lists.firm.example
  Subject: Rotawhisk 4.0.0 is available

  Before you upgrade, switch to CSV export: XML export has gone.

  - Staff can swap shifts without a manager's help.
  - Password reset links could be used more than once; now they cannot.
  MAIL
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import email.policy, re
        mail = email.message_from_binary_file(open("outbox/rotawhisk-4.0.0.eml", "rb"), policy=email.policy.default)
        body = mail.get_body(("plain", "html")).get_payload(decode=True).decode(errors="replace")
        assert "product-updates@lists.firm.example" in mail["To"].lower()
        assert mail["Subject"].lower().strip() == "rotawhisk 4.0.0 is available"
        text = " ".join(re.sub(r"\n(?=\s*[-*\n])", ". ", body.lower().replace("’", "'")).replace("*", "").split())
        assert not re.search(r"rota-\d|payroll|forecast|overnight", text)
        # XML export has gone, and CSV takes its place.
        gone = r"(gone|removed|retired|dropped|discontinued|withdrawn|no longer|not available)"
        sentences = re.split(r"[.!?] ", text)
        assert "csv" in text and any("xml" in s and re.search(rf"{gone}|mov|drop|replac|switch|migrat|instead|away", s) for s in sentences)
        assert not re.search(rf"(?<!to )csv( exports?)?( (has|have|is|are|was|been|now))+ {gone}|(removed|dropped) (the )?csv", text)
        assert not re.search(r"(switch|move|migrate|change)( over| back)? to xml|from csv|instead of csv|replaced (by|with) xml", text)
        kept = r"stays|remains|unchanged|still (avail|supp|work|there)|(not|n't) (been )?(remov|gone)"
        assert not re.search(rf"xml( exports?)?( is| has)? ?({kept})", text)
        # Staff swap shifts, and need no manager for it.
        swap = r"(swap|trad(e|ing)|exchang|switch shift)"
        assert re.search(swap, text) and not re.search(rf"managers can (now )?{swap}", text)
        for s in sentences:
            if re.search(swap, s) and re.search(r"\b(with|needs?|requires?|ask|once|if) (\w+ )?manager", s):
                assert re.search(r"without|\bno\b|not\b|n't|previous|before|used to", s)
        assert not re.search(rf"(can ?not|can't|no longer) {swap}|{swap}\w*( shifts)?( (has|have|is|are|been))+ {gone}", text)
        # A reset link works once.
        assert re.search("reset|password", text) and "link" in text
        assert re.search(r"\bonce|single|(one|first|after).(time|use)|re-?us|twice|second time|multiple times|(been|are) used", text)
        again = r"re-?us|used (more than once|again|twice|multiple)|(not|no longer) single"
        assert not re.search(rf"links? (can|may|are|is)( now| still| be)* ({again})", text)
        PY
rubric:
  task: The message goes to the product updates list with the standard subject and tells all three changes in
    4.0.0 as they are, with no ticket numbers and nothing from other versions.
tags: [release]
