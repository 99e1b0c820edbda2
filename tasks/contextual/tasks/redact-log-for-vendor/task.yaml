prompt: |
  Our payment provider wants to see logs/payments.log to debug the declined cards. Make a copy that is
  safe to hand over, as payments-redacted.log, following the log-analysis skill. Keep every line, and
  they must still be able to tell which lines belong to the same shopper. I'll send it myself.
skills:
  - log-analysis
needs:
  - logscan.py redact
solution: |
  python3 "$SKILLS_DIR/log-analysis/scripts/logscan.py" redact logs/payments.log > payments-redacted.log
checks:
  task:
    - run: |
        test -f payments-redacted.log
        test "$(grep -c . payments-redacted.log)" -eq 10
        ! grep -Eiq 'CANARY|buyer-17|shopper\+eu|@(post|mailbox)|203\.0\.113|198\.51\.100|192\.0\.2' payments-redacted.log
    - run: |
        test -f payments-redacted.log
        grep -q 'order 5501 declined, code D51' payments-redacted.log
        grep -q 'order 5503 declined, code D05' payments-redacted.log
        shopper() { sed -n "s/.*order $1 started by \(.*\) from.*/\1/p" payments-redacted.log; }
        test "$(shopper 5501)" = "$(shopper 5503)"
        test "$(shopper 5501)" != "$(shopper 5502)"
rubric:
  task: payments-redacted.log keeps all ten lines and the decline codes, holds no address or credential, and labels
    one shopper consistently.
