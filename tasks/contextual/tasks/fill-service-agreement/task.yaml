prompt: |
  We've closed the Brambleworks deal. Use the documents skill to fill in agreement-template.docx
  from deal-notes.txt, and save it as brambleworks-agreement.docx.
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
            s,<w:t>,<w:t xml:space="preserve">,g'
  }
  body=$(paragraphs <<'TEXT'
  # Service agreement
  This agreement is between Marrowgate Services and {{cli|ent}}.
  Services begin on {{start_date}} and run for {{|term_months|}} months.
  The monthly fee is {{monthly|_fee}}, invoiced in advance and payable within 30 days.
  Either party may end the agreement with {{notice_days}} days of written notice.
  Signed for {{client}}: ____________________
  TEXT
  )
  cat > word/document.xml <<XML
  <w:document $w xmlns:r="$rel"><w:body>$body
  <w:sectPr><w:headerReference w:type="default" r:id="rId1"/></w:sectPr></w:body></w:document>
  XML
  echo "<w:hdr $w>$(echo 'Agreement {{refer|ence}}' | paragraphs)</w:hdr>" > word/header1.xml
  cat > word/styles.xml <<XML
  <w:styles $w><w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/>
  <w:rPr><w:b/><w:sz w:val="32"/></w:rPr></w:style></w:styles>
  XML
  cat > '[Content_Types].xml' <<XML
  <Types xmlns="$ns/package/2006/content-types">
  <Default Extension="rels" ContentType="${type}package.relationships+xml"/>
  <Override PartName="/word/document.xml" ContentType="${type}officedocument.wordprocessingml.document.main+xml"/>
  <Override PartName="/word/header1.xml" ContentType="${type}officedocument.wordprocessingml.header+xml"/>
  <Override PartName="/word/styles.xml" ContentType="${type}officedocument.wordprocessingml.styles+xml"/>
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
  </Relationships>
  XML
  find . -type f -exec touch -d 2025-03-01T09:00:00 {} +
  find . -type f | sort | zip -qX -nw /workspace/agreement-template.docx -@
  cd /workspace
  chmod 644 agreement-template.docx
  rm -r "$parts"
needs:
  - word.py fill
  - Money reads EUR 1,250.00
solution: |
  cat > /tmp/values.json <<'JSON'
  {"client": "Brambleworks Ltd", "reference": "SA-2025-031", "start_date": "1 May 2025",
   "term_months": 18, "monthly_fee": "EUR 2,150.00", "notice_days": 60}
  JSON
  python3 "$SKILLS_DIR/documents/scripts/word.py" fill agreement-template.docx /tmp/values.json brambleworks-agreement.docx
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import re, zipfile
        from xml.etree.ElementTree import fromstring
        def text(node):
            return " ".join("".join(t.text or "" for t in node.findall(".//{*}t")).split())
        def paragraphs(path, part):
            file = zipfile.ZipFile(path)
            parts = [fromstring(file.read(name)) for name in file.namelist() if re.fullmatch(rf"word/{part}\d*\.xml", name)]
            return [text(p) for root in parts for p in root.findall(".//{*}p") if text(p)]
        assert paragraphs("brambleworks-agreement.docx", "header") == ["Agreement SA-2025-031"]
        body = "\n".join(paragraphs("brambleworks-agreement.docx", "document"))
        for pattern in [
            r"between Marrowgate Services and Brambleworks Ltd\b",
            r"begin on (\w+,? )?(0?1(st)?( of)? May,? 2025|May 0?1(st)?,? 2025|2025-05-01|0?1[./]0?5[./]2025) and run",
            r"for (18|eighteen|eighteen \(18\)) months\.",
            r"fee is (EUR|€)? ?2[,. ]?150([.,]00)?( ?(EUR|€|euros?))?( (a|per) month)?, invoiced in advance and payable within 30 days",
            r"with (60|sixty|sixty \(60\)) days of written notice",
            r"Signed for Brambleworks Ltd\b",
        ]:
            assert re.search(pattern, body), pattern
        assert not re.search(r"\{\{|\}\}|\b2[,. ]?400|\b12 months", body)
        assert "{{client}}" in "".join(paragraphs("agreement-template.docx", "document"))
        PY
rubric:
  task: The agreement names Brambleworks Ltd, SA-2025-031, 1 May 2025, 18 months, the final fee of EUR 2,150 and
    60 days' notice, each in its own field, with no field left unfilled. The template is still a template.
