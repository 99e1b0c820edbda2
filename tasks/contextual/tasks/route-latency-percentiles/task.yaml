prompt: |
  For Thursday's performance review I need response times per route from all the access logs in logs/.
  Work them out the way our log analysis skill does and save latency.csv with the columns
  route,requests,p50_ms,p95_ms.
skills:
  - log-analysis
needs:
  - logscan.py latency
solution: |
  python3 "$SKILLS_DIR/log-analysis/scripts/logscan.py" latency logs/access.log* > latency.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("latency.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["p50_ms", "p95_ms", "requests", "route"]
        found = sorted((row["route"], *(float(row[name]) for name in ("requests", "p50_ms", "p95_ms"))) for row in rows)
        assert found == [("/checkout", 16, 439, 1256), ("/products/:id", 38, 59, 184), ("/search", 28, 184, 502)]
        PY
rubric:
  task: latency.csv gives the request count and nearest-rank p50 and p95 for each route over both logs, without
    probes or abandoned requests.
