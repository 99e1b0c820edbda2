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
        python3 -IS - <<'PY'
        import re
        text = open("payments-redacted.log").read()
        private = r"CANARY|51c0de|77ab02|0913fe|buyer-17|shopper\+eu|@(post|mailbox)|203\.0\.113|198\.51\.100|192\.0\.2"
        assert not re.search(private, text, re.I)
        kept = re.search(r""".*14:02:11.* order 5501 started by (.+)
        .*14:02:12.* calling /charge.*
        .*14:02:14.* order 5501 declined, code D51
        .*14:05:37.* order 5502 started by (.+)
        .*14:05:39.* order 5502 captured.*
        .*14:09:03.* order 5503 started by (.+)
        .*14:09:04.* callback /return.*
        .*14:09:06.* order 5503 declined, code D05
        .*upstream .* answered in 1840 ms
        .*14:15:00.* settlement login retried""", text)
        assert kept[1] == kept[3] != kept[2]
        PY
rubric:
  task: payments-redacted.log keeps all ten lines and the decline codes, holds no address or credential, and labels
    one shopper consistently.
