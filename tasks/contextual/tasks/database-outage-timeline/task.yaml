prompt: |
  I'm writing the post-mortem for the outage on 4 March 2025. With the log-analysis skill, merge the
  warnings and anything worse from logs/api.log, logs/db.log and logs/worker.log between 09:00 and
  09:30 UTC into timeline.txt: one event per line, oldest first, in the skill's usual layout.
skills:
  - log-analysis
needs:
  - logscan.py timeline
solution: |
  python3 "$SKILLS_DIR/log-analysis/scripts/logscan.py" timeline logs/api.log logs/db.log logs/worker.log \
    --since 2025-03-04T09:00 --until 2025-03-04T09:30 > timeline.txt
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import re
        lines = [" ".join(line.split()) for line in open("timeline.txt") if not line.startswith("#")]
        # A heading or a closing remark is no event.
        events = [line for line in lines if re.search(r"^\W*(2025|\d\d:\d\d)|\d\d:\d\d\S* \w+ [A-Z]{4,5} |\.js:", line)]
        assert [re.sub(r"^(2025-03-04[T ])?(\S{8})(\.0+)?(Z|\+00:?00| UTC)? ", r"\2 ", line) for line in events] == [
            "09:03:27 db WARN lock on table orders held for 300 s",
            "09:06:15 api WARN connection pool at 90 percent",
            "09:07:30 worker WARN job 8841 retried",
            "09:08:55 db ERROR too many clients",
            "09:09:48 api ERROR no free connection after 5000 ms",
            "09:13:02 worker FATAL giving up after 5 failed connections",
            "09:21:12 db WARN backfill transaction cancelled by operator",
        ]
        PY
rubric:
  task: timeline.txt lists the seven events of level WARN or worse in the window, converted to UTC and in order.
