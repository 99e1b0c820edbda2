prompt: |
  How much did each team get approved in March? The claims are in expenses.xlsx. With the
  spreadsheets skill, write team-totals.csv with the columns team,total and one row per team, no
  grand total. Only approved claims dated March 2025 count, net of any refunds.
skills:
  - spreadsheets
setup: |
  parts=$(mktemp -d)
  cd "$parts"
  ns=http://schemas.openxmlformats.org
  rel=$ns/officeDocument/2006/relationships
  type=application/vnd.openxmlformats-
  mkdir -p _rels xl/_rels xl/worksheets
  # Rows come on stdin; a formula is written =FORMULA~stored result.
  sheet() {
    awk -F'|' -v ns="$ns" -v tail="$2" '
      BEGIN { printf "<worksheet xmlns=\"%s/spreadsheetml/2006/main\">", ns
              printf "<cols><col min=\"1\" max=\"2\" width=\"24\" customWidth=\"1\"/></cols><sheetData>" }
      { printf "<row r=\"%d\">", NR
        for (i = 1; i <= NF; i++) {
          if ($i == "") continue
          printf "<c r=\"%c%d\"", 64 + i, NR
          if ($i ~ /^=/) { split(substr($i, 2), f, "~"); printf "><f>%s</f><v>%s</v></c>", f[1], f[2] }
          else if ($i ~ /^-?(0|[1-9][0-9]*)(\.[0-9]+)?$/) printf "><v>%s</v></c>", $i
          else printf " t=\"inlineStr\"><is><t xml:space=\"preserve\">%s</t></is></c>", $i
        }
        printf "</row>" }
      END { print "</sheetData>" tail "</worksheet>" }' > "xl/worksheets/sheet$1.xml"
  }
  sheet 1 <<'ROWS'
  Claim|Date|Team|Purpose|Amount (EUR)|Status
  C-210|2025-02-27|Sales|Train|88.00|Approved
  C-211|2025-03-03|Sales|Hotel|312.40|Approved
  C-212|2025-03-04|Support|Headsets|96.75|Approved
  C-213|2025-03-07|Engineering|Conference pass|749.00|Approved
  C-214|2025-03-11|sales |Client lunch|155.50|Approved
  C-215|2025-03-12|Support|Desk chair|410.00|Rejected
  C-216|2025-03-18|Engineering|Refund on conference pass|-60.00|Approved
  C-217|2025-03-24|Support|Taxi|34.50|approved
  C-218|2025-03-28|Engineering|Test phone|229.00|Pending
  C-219|2025-04-01|Sales|Parking|18.00|Approved
  ROWS
  cat > xl/workbook.xml <<XML
  <workbook xmlns="$ns/spreadsheetml/2006/main" xmlns:r="$rel"><sheets>
  <sheet name="Claims" sheetId="1" r:id="rId1"/>
  </sheets></workbook>
  XML
  cat > '[Content_Types].xml' <<XML
  <Types xmlns="$ns/package/2006/content-types">
  <Default Extension="rels" ContentType="${type}package.relationships+xml"/>
  <Override PartName="/xl/workbook.xml" ContentType="${type}officedocument.spreadsheetml.sheet.main+xml"/>
  <Override PartName="/xl/worksheets/sheet1.xml" ContentType="${type}officedocument.spreadsheetml.worksheet+xml"/>
  </Types>
  XML
  cat > _rels/.rels <<XML
  <Relationships xmlns="$ns/package/2006/relationships">
  <Relationship Id="rId1" Type="$rel/officeDocument" Target="xl/workbook.xml"/>
  </Relationships>
  XML
  cat > xl/_rels/workbook.xml.rels <<XML
  <Relationships xmlns="$ns/package/2006/relationships">
  <Relationship Id="rId1" Type="$rel/worksheet" Target="worksheets/sheet1.xml"/>
  </Relationships>
  XML
  find . -type f -exec touch -d 2025-03-01T09:00:00 {} +
  find . -type f | sort | zip -qX -nw /workspace/expenses.xlsx -@
  cd /workspace
  chmod 644 expenses.xlsx
  rm -r "$parts"
needs:
  - sheet.py export
solution: |
  python3 "$SKILLS_DIR/spreadsheets/scripts/sheet.py" export expenses.xlsx Claims | awk -F, '
    BEGIN { print "team,total" }
    $2 ~ /^2025-03/ && tolower($6) == "approved" {
      sub(/ +$/, "", $3); total[toupper(substr($3, 1, 1)) substr($3, 2)] += $5
    }
    END { for (team in total) printf "%s,%.2f\n", team, total[team] }' > team-totals.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("team-totals.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["team", "total"]
        found = sorted((row["team"], float(row["total"])) for row in rows)
        assert found == [("engineering", 689), ("sales", 467.9), ("support", 131.25)]
        PY
rubric:
  task: team-totals.csv gives Sales 467.90, Support 131.25 and Engineering 689.00, and nothing else.
