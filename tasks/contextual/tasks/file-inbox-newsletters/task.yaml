prompt: |
  My inbox is cluttered. Use the mail skill to move the newsletters into mail/newsletters, and
  leave the real mail in the inbox.
skills:
  - mail
setup: |
  mkdir -p mail/outbox
needs:
  - postbox.py move
  - List-Unsubscribe header
solution: |
  python3 "$SKILLS_DIR/mail/scripts/postbox.py" move $(grep -li '^List-Unsubscribe:' mail/inbox/*.eml) --into newsletters
checks:
  task:
    - run: |
        held() { sha256sum "$1"/*.eml | cut -c1-8 | sort | xargs; }
        # Messages 41, 43 and 45, then 42, 44 and 46, under any names.
        test "$(held mail/newsletters)" = '0448afa7 31d20dd7 3a5086f1'
        test "$(held mail/inbox)" = '016c6e29 1eb3eb17 7f537ab7'
rubric:
  task: The three list mailings are in mail/newsletters and the three personal messages are still in the
    inbox.
