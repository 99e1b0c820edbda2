prompt: |
  Turn shop-orders.csv into orders.xlsx for purchasing, following our spreadsheets skill. One
  sheet called Orders, same columns and row order, plus a Line total column (quantity times unit
  price) and a grand total right under it. The shop sometimes exports an order twice; keep it
  once. The numbers need to show in a mail preview.
skills:
  - spreadsheets
needs:
  - sheet.py import
  - sheet.py set
solution: |
  awk '!seen[$0]++' shop-orders.csv > /tmp/unique-orders.csv
  python3 "$SKILLS_DIR/spreadsheets/scripts/sheet.py" import orders.xlsx Orders /tmp/unique-orders.csv
  python3 "$SKILLS_DIR/spreadsheets/scripts/sheet.py" set orders.xlsx Orders 'F1=Line total' \
    'F2==D2*E2' 'F3==D3*E3' 'F4==D4*E4' 'F5==D5*E5' 'F6==D6*E6' A7=Total 'F7==SUM(F2:F6)'
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import zipfile
        from xml.etree.ElementTree import fromstring
        book = zipfile.ZipFile("orders.xlsx")
        def part(name: str) -> object:
            return fromstring(book.read(name) if name in book.namelist() else "<none/>")
        shared = ["".join(item.itertext()) for item in part("xl/sharedStrings.xml")]
        targets = {link.get("Id"): link.get("Target") for link in part("xl/_rels/workbook.xml.rels")}
        value, formula = {}, {}
        for tab in part("xl/workbook.xml").findall(".//{*}sheet"):
            target = next(targets[v] for k, v in tab.items() if k.endswith("}id"))
            for cell in part(target[1:] if target[0] == "/" else "xl/" + target).findall(".//{*}c"):
                ref, kind, raw = tab.get("name") + "!" + cell.get("r"), cell.get("t", "n"), cell.findtext("{*}v")
                formula[ref] = (cell.findtext("{*}f") or "").replace("$", "")
                if kind == "inlineStr":
                    value[ref] = "".join(cell.itertext())
                elif raw:
                    value[ref] = shared[int(raw)] if kind == "s" else round(float(raw), 4) if kind == "n" else raw
        assert value["Orders!F1"].lower().startswith("line total")
        lines = [("SO-501", "00417", 54), ("SO-502", "01280", 56.7), ("SO-503", "00093", 130),
                 ("SO-504", "00417", 27), ("SO-505", "02055", 44.5)]
        for row, line in enumerate(lines, 2):
            assert tuple(value[f"Orders!{c}{row}"] for c in "ABF") == line, row
        assert value["Orders!F7"] == 312.2
        PY
rubric:
  task: orders.xlsx lists the five distinct orders with their leading-zero SKUs, line totals and a grand
    total of 312.20.
