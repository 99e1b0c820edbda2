prompt: |
  Please collect the supplier invoices from the inbox into a folder called invoices, under their
  own file names (mail skill). Invoices only, and if one has been corrected I just want the
  corrected version. Leave the messages where they are.
skills:
  - mail
setup: |
  mkdir -p mail/outbox
needs:
  - postbox.py extract
solution: |
  python3 "$SKILLS_DIR/mail/scripts/postbox.py" extract mail/inbox/0021.eml mail/inbox/0024.eml --into invoices
checks:
  task:
    - run: |
        test "$(ls invoices | grep -Eiv 'readme|note|\.md$' | xargs)" = 'inv-0931-corrected.txt inv-2207.txt'
        text() { tr -s '\r\n' ' ' < "invoices/$1" | sed 's/ $//'; }
        test "$(text inv-2207.txt)" = 'Tinderwick invoice 2207 Pallet wrap, 40 rolls Due: EUR 880.00'
        test "$(text inv-0931-corrected.txt)" = 'Fernhollow invoice 0931 (corrected) Cleaning, February Due: EUR 1,640.00'
    - run: |
        for n in 21 22 23 24; do grep -q 'filename=' "mail/inbox/00$n.eml"; done
rubric:
  task: invoices/ holds only inv-2207.txt and inv-0931-corrected.txt, decoded, and the messages are still
    in the inbox.
