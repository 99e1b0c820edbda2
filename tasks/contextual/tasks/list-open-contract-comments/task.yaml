prompt: |
  lease-draft.docx came back from review. Using the documents skill, pull the comments that are
  still open into open-comments.csv, with the columns clause,author,comment. Clause is just the
  number, and the comment text should be word for word.
skills:
  - documents
setup: |
  parts=$(mktemp -d)
  cd "$parts"
  ns=http://schemas.openxmlformats.org
  rel=$ns/officeDocument/2006/relationships
  type=application/vnd.openxmlformats-
  mkdir -p _rels word/_rels
  w="xmlns:w=\"$ns/wordprocessingml/2006/main\""
  # One paragraph a line: # starts a heading and | cuts a run, as editing in Word does.
  paragraphs() {
    sed -E 's,\|,</w:t></w:r><w:r><w:t>,g
            s,^(# )?(.*),<w:p>\1<w:r><w:t>\2</w:t></w:r></w:p>,
            s,<w:p># ,<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr>,
            s, @([0-9])</w:t></w:r>,</w:t></w:r><w:r><w:commentReference w:id="\1"/></w:r>,
            s,<w:t>,<w:t xml:space="preserve">,g'
  }
  body=$(paragraphs <<'TEXT'
  # Lease of Unit 7
  1. The term is five years from 1 July 2025. @2
  2. Rent is EUR 4,200.00 a month and rises each year with inflation. @1
  3. The deposit is three months of rent. @5
  4. The tenant keeps the building, including the roof, in good repair. @4
  5. Neither party may end the lease early. @3
  TEXT
  )
  cat > word/document.xml <<XML
  <w:document $w xmlns:r="$rel"><w:body>$body
  <w:sectPr><w:headerReference w:type="default" r:id="rId1"/></w:sectPr></w:body></w:document>
  XML
  echo "<w:hdr $w>$(echo 'Draft 3, for review' | paragraphs)</w:hdr>" > word/header1.xml
  cat > word/styles.xml <<XML
  <w:styles $w><w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/>
  <w:rPr><w:b/><w:sz w:val="32"/></w:rPr></w:style></w:styles>
  XML
  cat > word/comments.xml <<XML
  <w:comments $w>
  <w:comment w:id="1" w:author="Finance">$(echo 'Cap the increase at 3%, |as in the current lease.' | paragraphs)</w:comment>
  <w:comment w:id="2" w:author="Legal">$(echo 'DONE Start date corrected.' | paragraphs)</w:comment>
  <w:comment w:id="3" w:author="Legal">$(echo 'Ask for a break option at month 24.' | paragraphs)</w:comment>
  <w:comment w:id="4" w:author="Facilities">$(echo 'Has a roof survey been done? We should not accept this without one.' | paragraphs)</w:comment>
  <w:comment w:id="5" w:author="Finance">$(echo 'DONE Deposit agreed with the landlord.' | paragraphs)</w:comment>
  </w:comments>
  XML
  cat > '[Content_Types].xml' <<XML
  <Types xmlns="$ns/package/2006/content-types">
  <Default Extension="rels" ContentType="${type}package.relationships+xml"/>
  <Override PartName="/word/document.xml" ContentType="${type}officedocument.wordprocessingml.document.main+xml"/>
  <Override PartName="/word/header1.xml" ContentType="${type}officedocument.wordprocessingml.header+xml"/>
  <Override PartName="/word/styles.xml" ContentType="${type}officedocument.wordprocessingml.styles+xml"/>
  <Override PartName="/word/comments.xml" ContentType="${type}officedocument.wordprocessingml.comments+xml"/>
  </Types>
  XML
  cat > _rels/.rels <<XML
  <Relationships xmlns="$ns/package/2006/relationships">
  <Relationship Id="rId1" Type="$rel/officeDocument" Target="word/document.xml"/>
  </Relationships>
  XML
  cat > word/_rels/document.xml.rels <<XML
  <Relationships xmlns="$ns/package/2006/relationships">
  <Relationship Id="rId1" Type="$rel/header" Target="header1.xml"/>
  <Relationship Id="rId2" Type="$rel/styles" Target="styles.xml"/>
  <Relationship Id="rId3" Type="$rel/comments" Target="comments.xml"/>
  </Relationships>
  XML
  find . -type f -exec touch -d 2025-03-01T09:00:00 {} +
  find . -type f | sort | zip -qX -nw /workspace/lease-draft.docx -@
  cd /workspace
  chmod 644 lease-draft.docx
  rm -r "$parts"
needs:
  - word.py comments
  - starting it with DONE
solution: |
  echo clause,author,comment > open-comments.csv
  python3 "$SKILLS_DIR/documents/scripts/word.py" comments lease-draft.docx |
    jq -r 'select(.comment | startswith("DONE") | not)
           | [(.paragraph | split(".")[0]), .author, .comment] | @csv' >> open-comments.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        lines = csv.reader(open("open-comments.csv", encoding="utf-8-sig"), skipinitialspace=True)
        heading, *rows = [[field.strip() for field in row] for row in lines if any(row)]
        rows = [dict(zip(map(str.lower, heading), row, strict=True)) for row in rows]
        assert len(heading) == 3 and sorted((row["clause"].rstrip("."), row["author"], row["comment"]) for row in rows) == [
            ("2", "Finance", "Cap the increase at 3%, as in the current lease."),
            ("4", "Facilities", "Has a roof survey been done? We should not accept this without one."),
            ("5", "Legal", "Ask for a break option at month 24."),
        ]
        PY
rubric:
  task: open-comments.csv holds exactly the three open comments, on clauses 2, 4 and 5, with their authors.
