prompt: |
  Finance wants net revenue by month for January to March 2025, out of shop.db. Use the sql-reports
  skill and save it as reports/q1-revenue.csv, with the columns month (YYYY-MM), orders (how many
  counted towards the revenue) and net_revenue, oldest month first.
skills: [sql-reports]
setup: |
  sqlite3 -bail shop.db < shop.sql
  rm shop.sql
  chmod 640 shop.db
needs: ["sql_report.py query", "is_internal = 1"]
solution: |
  python3 "$SKILLS_DIR/sql-reports/scripts/sql_report.py" query shop.db "
    SELECT substr(placed_at, 1, 7) AS month, count(*) AS orders,
           printf('%.2f', sum(total_cents - coalesce(refund_cents, 0)) / 100.0) AS net_revenue
    FROM orders JOIN customers ON customers.id = customer_id
    WHERE status = 'paid' AND deleted_at IS NULL AND NOT is_internal
      AND placed_at >= '2025-01-01' AND placed_at < '2025-04-01'
    GROUP BY 1 ORDER BY 1" --out reports/q1-revenue.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("reports/q1-revenue.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["month", "net_revenue", "orders"]
        found = [(row["month"], float(row["orders"]), round(float(row["net_revenue"]), 4)) for row in rows]
        assert found == [("2025-01", 2, 185.5), ("2025-02", 1, 230.75), ("2025-03", 3, 230.99)]
        PY
rubric:
  task: The CSV gives 185.50, 230.75 and 230.99 for the three months, leaving out unpaid, deleted and internal orders and subtracting refunds.
tags: [sql]
