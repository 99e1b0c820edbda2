prompt: |
  Our supplier sent price-changes.csv. Please apply it to the Prices sheet of price-list.xlsx
  using the spreadsheets skill. Where a code is listed twice, the later date wins; ignore codes we
  don't stock. The selling prices must follow from the new costs and be visible in a preview.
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
  Code|Item|Cost (EUR)|Selling price (EUR)
  0110|Hinge 40 mm|3.20|=ROUND(C2*Contract!B2,2)~4
  0125|Drawer runner|6.80|=ROUND(C3*Contract!B2,2)~8.5
  0240|Cabinet lock|11.00|=ROUND(C4*Contract!B2,2)~13.75
  0310|Gas strut|14.40|=ROUND(C5*Contract!B2,2)~18
  0422|Shelf bracket|2.60|=ROUND(C6*Contract!B2,2)~3.25
  ROWS
  sheet 2 '<sheetProtection sheet="1"/>' <<'ROWS'
  Term|Value
  Mark-up factor|1.25
  Payment days|30
  ROWS
  cat > xl/workbook.xml <<XML
  <workbook xmlns="$ns/spreadsheetml/2006/main" xmlns:r="$rel"><sheets>
  <sheet name="Prices" sheetId="1" r:id="rId1"/>
  <sheet name="Contract" sheetId="2" r:id="rId2"/>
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
  find . -type f | sort | zip -qX -nw /workspace/price-list.xlsx -@
  cd /workspace
  chmod 644 price-list.xlsx
  rm -r "$parts"
needs:
  - sheet.py set
solution: |
  python3 "$SKILLS_DIR/spreadsheets/scripts/sheet.py" set price-list.xlsx Prices C3=7.2 C5=15.6 C6=2.4
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import math, re, zipfile
        from xml.etree.ElementTree import fromstring
        book = zipfile.ZipFile("price-list.xlsx")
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
        rows = [("0110", "Hinge 40 mm", 3.2, 4), ("0125", "Drawer runner", 7.2, 9), ("0240", "Cabinet lock", 11, 13.75),
                ("0310", "Gas strut", 15.6, 19.5), ("0422", "Shelf bracket", 2.4, 3)]
        for row, expected in enumerate(rows, 2):
            assert tuple(value[f"Prices!{c}{row}"] for c in "ABCD") == expected, row
            # A live price follows when the cost changes.
            value[f"Prices!C{row}"] = 100.0 * row
            assert computed(f"Prices!D{row}") == 125 * row
        assert not any(value.get(f"Prices!C{row}") for row in range(7, 20)) and value["Contract!B2"] == 1.25
        PY
rubric:
  task: Costs for 0125, 0310 and 0422 are 7.20, 15.60 and 2.40, selling prices are still formulas and
    up to date, and no row was added.
