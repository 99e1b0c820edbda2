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
        test -f outbox/rotawhisk-4.0.0.eml
        mail=$(tr -d '\r' < outbox/rotawhisk-4.0.0.eml)
        headers=$(sed '/^$/q' <<<"$mail")
        body=$(sed '1,/^$/d' <<<"$mail")
        grep -qi '^To:.*product-updates@lists\.firm\.example' <<<"$headers"
        grep -qi '^Subject: *Rotawhisk 4\.0\.0 is available' <<<"$headers"
        for topic in xml csv swap reset; do grep -qi "$topic" <<<"$body"; done
        if grep -Eqi 'ROTA-[0-9]|forecast|overnight' <<<"$body"; then exit 1; fi
rubric:
  task: The message goes to the product updates list with the standard subject and covers all three changes in 4.0.0, with no ticket numbers and nothing from other versions.
tags: [release]
