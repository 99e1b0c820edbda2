prompt: |
  Marketing has renamed the AirNest purifier to Breezeline. Update manual.docx in place with the
  documents skill, everywhere the name appears (keep capitals where it's in capitals). The part
  number AIRNEST-F2 is printed on boxes and has to stay as it is.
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
  # Getting started with AirNest
  Place your Air|Nest at least 30 cm from any wall.
  The AirNest app shows air quality and lets you name each A|irNe|st in your home.
  # Changing the filter
  Unplug the unit before you open the back panel.
  Order part AIRNEST-F2 when the amber light stays on.
  TEXT
  )
  cat > word/document.xml <<XML
  <w:document $w xmlns:r="$rel"><w:body>$body
  <w:sectPr><w:headerReference w:type="default" r:id="rId1"/></w:sectPr></w:body></w:document>
  XML
  echo "<w:hdr $w>$(echo 'AIR|NEST USER MANUAL' | paragraphs)</w:hdr>" > word/header1.xml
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
  find . -type f | sort | zip -qX -nw /workspace/manual.docx -@
  cd /workspace
  chmod 644 manual.docx
  rm -r "$parts"
needs:
  - word.py replace
solution: |
  python3 "$SKILLS_DIR/documents/scripts/word.py" replace manual.docx AirNest Breezeline
  python3 "$SKILLS_DIR/documents/scripts/word.py" replace manual.docx 'AIRNEST USER' 'BREEZELINE USER'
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
        assert paragraphs("manual.docx", "header") == ["BREEZELINE USER MANUAL"]
        assert paragraphs("manual.docx", "document") == [
            "Getting started with Breezeline",
            "Place your Breezeline at least 30 cm from any wall.",
            "The Breezeline app shows air quality and lets you name each Breezeline in your home.",
            "Changing the filter",
            "Unplug the unit before you open the back panel.",
            "Order part AIRNEST-F2 when the amber light stays on.",
        ]
        PY
rubric:
  task: Every use of the old name, including the header, now reads Breezeline or BREEZELINE; the part
    number and the other text are unchanged.
