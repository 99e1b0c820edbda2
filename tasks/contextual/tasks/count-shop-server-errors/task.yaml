prompt: |
  The shop threw a lot of server errors on 4 March 2025 between 09:00 and 10:00 UTC. Use the
  log-analysis skill on the access logs in logs/ and tell me which routes returned 5xx in that hour.
  Put it in errors.csv with the header route,count, worst route first, leaving out routes that had
  none.
skills:
  - log-analysis
setup: |
  gzip -n logs/access.log.2
needs:
  - logscan.py count
solution: |
  python3 "$SKILLS_DIR/log-analysis/scripts/logscan.py" count logs/access.log* --by route --status 5xx \
    --since 2025-03-04T09:00 --until 2025-03-04T10:00 > errors.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("errors.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["count", "route"]
        assert [(row["route"], float(row["count"])) for row in rows] == [("/checkout", 17), ("/orders/:id", 5), ("/cart", 1)]
        PY
rubric:
  task: errors.csv counts the 5xx responses of that hour by route over all three access logs, largest first, without
    health probes.
