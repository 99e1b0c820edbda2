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
        import math, re, zipfile
        from xml.etree.ElementTree import fromstring
        book = zipfile.ZipFile("orders.xlsx")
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
        assert {ref.split("!")[0] for ref in value} == {"Orders"}
        heading, *rows = [[value[f"Orders!{c}{r}"] for c in "ABCDEF"] for r in range(1, 7)]
        assert heading[:5] == ["Order", "SKU", "Item", "Quantity", "Unit price (EUR)"] and "line total" in heading[5].lower()
        assert rows == [
            ["SO-501", "00417", "Packing tape", 12, 4.5, 54],
            ["SO-502", "01280", "Labels, thermal", 3, 18.9, 56.7],
            ["SO-503", "00093", "Carton large", 200, 0.65, 130],
            ["SO-504", "00417", "Packing tape", 6, 4.5, 27],
            ["SO-505", "02055", "Stretch film", 2, 22.25, 44.5],
        ]
        assert value["Orders!F7"] == 312.2 and not value.get("Orders!F8")
        assert all(computed(f"Orders!F{r}") == value[f"Orders!F{r}"] for r in range(2, 8))
        PY
rubric:
  task: The one sheet of orders.xlsx, Orders, lists the five distinct orders in full with their leading-zero
    SKUs, line totals and a grand total of 312.20, all with stored results.
