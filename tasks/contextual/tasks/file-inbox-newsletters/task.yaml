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
        test -d mail/newsletters
        ids() { cat "$1"/*.eml | sed -n 's/^Message-ID: <m00\([0-9]*\)@.*/\1/p' | sort | xargs; }
        test "$(ids mail/newsletters)" = '41 43 45'
        test "$(ids mail/inbox)" = '42 44 46'
rubric:
  task: The three list mailings are in mail/newsletters and the three personal messages are still in the
    inbox.
