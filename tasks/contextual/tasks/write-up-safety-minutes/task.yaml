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
        test -f minutes.docx
        text=$(unzip -p minutes.docx word/document.xml | tr -d '\n' | sed 's,</w:p>,\n,g; s/<[^>]*>//g')
        grep -qiE 'Decisions' <<< "$text"
        grep -qiE 'Actions' <<< "$text"
        grep -qiE '8 ?km' <<< "$text"
        grep -qiE 'quarter' <<< "$text"
        if grep -qi 'canteen' <<< "$text"; then exit 1; fi
    - run: |
        test -f minutes.docx
        rows=$(unzip -p minutes.docx word/document.xml | tr -d '\n' | sed -E 's,<w:tr[ >],\n&,g; s,</w:tr>,&\n,g' | grep '</w:tr>' | sed 's/<[^>]*>/ /g')
        grep -i walkway <<< "$rows" | grep -i facilities | grep -q 28
        grep -i ladder <<< "$rows" | grep -i training | grep -q 15
        grep -iE 'first.aid' <<< "$rows" | grep -i warehouse | grep -q 18
rubric:
  task: minutes.docx records both decisions and a table of the three actions with the right owners and
    final dates, and omits the canteen remark.
