prompt: |
  The totals on the Budget sheet of budget.xlsx don't add up, and the review is tomorrow. The
  monthly figures are right. Use the spreadsheets skill to repair the totals in that file, keeping
  the layout. They should all be live formulas and show the right numbers in a previewer.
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
  Cost (EUR)|April|May|June|Quarter
  Rent|4200|4200|4350|=SUM(B2:D2)~12750
  Travel|1180|960|1420|=SUM(B3:D3)~3560
  Marketing|2500|3100|1800|7100
  Software|640|640|715|=SUM(B5:D5)~1995
  Training|0|1250|300|=SUM(B6:D6)~1550
  Total|=SUM(B2:B6)~8520|=SUM(C2:C5)~8900|=SUM(D2:D6)~8585|=SUM(E2:E5)~25405
  ROWS
  sheet 2 '<sheetProtection sheet="1"/>' <<'ROWS'
  Quarter|Ceiling (EUR)|Signed off by
  2025 Q2|28000|Finance committee
  ROWS
  cat > xl/workbook.xml <<XML
  <workbook xmlns="$ns/spreadsheetml/2006/main" xmlns:r="$rel"><sheets>
  <sheet name="Budget" sheetId="1" r:id="rId1"/>
  <sheet name="Approved" sheetId="2" r:id="rId2"/>
  </sheets></workbook>
  XML
  cat > '[Content_Types].xml' <<XML
  <Types xmlns="$ns/package/2006/content-types">
  <Default Extension="rels" ContentType="${type}package.relationships+xml"/>
  <Override PartName="/xl/workbook.xml" ContentType="${type}officedocument.spreadsheetml.sheet.main+xml"/>
  <Override PartName="/xl/worksheets/sheet1.xml" ContentType="${type}officedocument.spreadsheetml.worksheet+xml"/>
  <Override PartName="/xl/worksheets/sheet2.xml" ContentType="${type}officedocument.spreadsheetml.worksheet+xml"/>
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
  <Relationship Id="rId2" Type="$rel/worksheet" Target="worksheets/sheet2.xml"/>
  </Relationships>
  XML
  find . -type f -exec touch -d 2025-03-01T09:00:00 {} +
  find . -type f | sort | zip -qX -nw /workspace/budget.xlsx -@
  cd /workspace
  chmod 644 budget.xlsx
  rm -r "$parts"
needs:
  - sheet.py set
solution: |
  python3 "$SKILLS_DIR/spreadsheets/scripts/sheet.py" set budget.xlsx Budget 'E4==SUM(B4:D4)' 'C7==SUM(C2:C6)' 'E7==SUM(E2:E6)'
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import math, re, zipfile
        from xml.etree.ElementTree import fromstring
        book = zipfile.ZipFile("budget.xlsx")
        def part(name):
            return fromstring(book.read(name) if name in book.namelist() else "<none/>")
        def text(node):
            return "".join(t.text or "" for t in node.findall(".//{*}t"))
        shared = [text(item) for item in part("xl/sharedStrings.xml")]
        targets = {link.get("Id"): link.get("Target") for link in part("xl/_rels/workbook.xml.rels")}
        value, formula, first = {}, {}, {}
        def written(cell, ref):
            """The cell's formula. One that was filled down or across is stored in its first cell only."""
            f = cell.find("{*}f")
            if f is None or f.get("t") != "shared":
                return cell.findtext("{*}f") or ""
            sheet, column, row = re.fullmatch(r"(.*)!(.)(\d+)", ref).groups()
            code, c, r = first.setdefault((sheet, f.get("si")), (f.text, ord(column), int(row)))
            code = re.sub(r"(?<![$\w])[A-Z](?=\$?\d)", lambda m: chr(ord(m[0]) + ord(column) - c), code)
            return re.sub(r"(?<=[A-Z])\d+", lambda m: str(int(m[0]) + int(row) - r), code)
        for tab in part("xl/workbook.xml").findall(".//{*}sheet"):
            target = next(targets[v] for k, v in tab.items() if k.endswith("}id"))
            for n, row in enumerate(part(target[1:] if target[0] == "/" else "xl/" + target).findall(".//{*}row"), 1):
                for column, cell in enumerate(row, ord("A")):
                    ref = tab.get("name") + "!" + cell.get("r", f"{column:c}{n}")
                    kind, raw = cell.get("t", "n"), cell.findtext("{*}v")
                    formula[ref] = re.sub("[$'=]", "", written(cell, ref))
                    value[ref] = shared[int(raw)] if kind == "s" else raw or text(cell)
                    if raw and kind == "n":
                        value[ref] = round(float(raw), 4)
        def computed(ref):
            """What the cell's formula gives, whatever result is stored beside it."""
            def cells(m):
                columns, rows = range(ord(m[2]), ord(m[4] or m[2]) + 1), range(int(m[3]), int(m[5] or m[3]) + 1)
                return ",".join(str(computed(f"{m[1] or ref.split('!')[0]}!{c:c}{r}")) for c in columns for r in rows)
            if not formula.get(ref):
                return value[ref] if isinstance(value.get(ref), float) else 0
            known = {"SUM": lambda *a: sum(a), "SUBTOTAL": lambda _, *a: sum(a), "PRODUCT": lambda *a: math.prod(a),
                     "SUMPRODUCT": lambda *a: sum(x * y for x, y in zip(a, a[len(a) // 2:])), "ROUND": round}
            # In capitals, a formula can name nothing of Python's own.
            code = re.sub(r"(?:(\w+)!)?([A-Z])(\d+)(?::([A-Z])(\d+))?", cells, formula[ref]).upper()
            return round(eval(code, known | {"__builtins__": {}}), 4)
        assert [value[f"Budget!A{r}"] for r in range(2, 8)] == ["Rent", "Travel", "Marketing", "Software", "Training", "Total"]
        months = [f"Budget!{c}{r}" for r in range(2, 7) for c in "BCD"]
        assert [value[ref] for ref in months] == [4200, 4200, 4350, 1180, 960, 1420, 2500, 3100, 1800, 640, 640, 715, 0, 1250, 300]
        assert value["Approved!B2"] == 28000
        totals = {f"Budget!E{r}": [ref for ref in months if ref[-1] == r] for r in "23456"}
        totals |= {f"Budget!{c}7": [ref for ref in months if c in (ref[-2], "E")] for c in "BCDE"}
        assert all(value[total] == sum(map(value.get, refs)) for total, refs in totals.items())
        # A live total follows when the figures change.
        value |= {ref: 3.0**n for n, ref in enumerate(months)}
        assert all(computed(total) == sum(map(value.get, refs)) for total, refs in totals.items())
        PY
rubric:
  task: Every total on the Budget sheet, E4, C7 and E7 included, is a correct formula with its result stored,
    the quarter totals 27,255, and the monthly figures and the layout are unchanged.
