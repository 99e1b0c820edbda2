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
        test -f timeline.txt
        test "$(awk '/^2025-/ {print substr($1, 12, 8), $2, $3, $4}' timeline.txt)" = "09:03:27 db WARN lock
        09:06:15 api WARN connection
        09:07:30 worker WARN job
        09:08:55 db ERROR too
        09:09:48 api ERROR no
        09:13:02 worker FATAL giving
        09:21:12 db WARN backfill"
rubric:
  task: timeline.txt lists the seven events of level WARN or worse in the window, converted to UTC and in order.
