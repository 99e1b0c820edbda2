prompt: |
  Could you write up meeting-notes.txt as proper minutes in minutes.docx? Follow the documents
  skill. I want a title, a Decisions section and an Actions section with the actions in a table.
  Leave out the part marked off the record.
skills:
  - documents
needs:
  - word.py build
  - columns Action, Owner and Due
solution: |
  cat > /tmp/minutes.md <<'TEXT'
  # Site safety meeting, 11 March 2025

  Present: Facilities, Warehouse and Training.

  ## Decisions

  - The forklift speed limit drops to 8 km/h in the loading bay.
  - Fire drills move from yearly to quarterly.

  ## Actions

  | Action | Owner | Due |
  |---|---|---|
  | Repaint the walkway lines | Facilities | 28 March 2025 |
  | Run the ladder refresher | Training | 15 April 2025 |
  | Restock the first-aid kits | Warehouse | 18 March 2025 |
  TEXT
  python3 "$SKILLS_DIR/documents/scripts/word.py" build /tmp/minutes.md minutes.docx
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import re, zipfile
        from xml.etree.ElementTree import fromstring
        def text(node):
            return " ".join("".join(t.text or "" for t in node.findall(".//{*}t")).split())
        file = zipfile.ZipFile("minutes.docx")
        assert "[Content_Types].xml" in file.namelist()
        for name in file.namelist():
            assert not name.endswith(".xml") or not re.search("(?i)canteen|be renewed", text(fromstring(file.read(name))))
        document = fromstring(file.read("word/document.xml"))
        body = "\n".join(filter(None, map(text, document.findall(".//{*}p")))).lower()
        title, *parts = re.split(r"(?m)^[\d.# ]*(?:key |agreed )?(decision|action)(?:s| items| points)(?: \w+){0,2}:?$", body)
        sections = dict(zip(parts[::2], parts[1::2]))
        decisions = sections["decision"]
        assert title.strip() and "action" in sections
        assert re.search(r"\b(8|eight) ?(km|kph|kilomet)", decisions) and re.search("quarter|(three|3) months", decisions)
        for new, old in [(r"8\b", r"12\b"), ("quarterly", "(yearly|annual)")]:
            assert not re.search(rf"(from|instead of|rather than|not( be)?( held| \w+ to)?) {new}", decisions)
            assert not re.search(rf"{new}[ a-z/]{{0,6}}(->|→| to) {old}", decisions)
            assert not re.search(rf"(stay|remain|kept)s? (at )?{old}|{new}[^.\n]*(rejected|not agreed)", decisions)
        rows = [[text(cell).lower() for cell in row.findall("{*}tc")] for row in document.findall(".//{*}tr")]
        for action, owner, day, month, number in [("walkway|repaint", "facilities", 28, "mar", 3),
                                                  ("ladder", "training", 15, "apr", 4), ("first.?aid", "warehouse", 18, "mar", 3)]:
            (row,) = [row for row in rows if len(row) > 2 and re.search(action, " ".join(row))]
            assert any(re.fullmatch(rf"(the )?{owner}( \w+)?", cell) for cell in row), row
            due = rf"{day}(th)?( of)?[ -]{month}|{month}\w*\.? {day}|2025-0{number}-{day}|{day}[./-]0?{number}\b|0?{number}/{day}"
            assert any(re.match(rf"(by |due )?([a-z]+,? )?({due})", cell) for cell in row), row
        PY
rubric:
  task: minutes.docx has a title, a Decisions section with both decisions and an Actions section with a table of
    the three actions, their owners and their final dates, and omits the canteen remark.
