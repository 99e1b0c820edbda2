prompt: |
  We're retiring GET /search in the library API in favour of GET /titles. Its last working day is
  31 January 2027. Mark it as deprecated the way the api-docs skill describes, and make sure the
  reference page shows it.
skills: [api-docs]
needs: ["x-sunset", "openapi_tool.py render"]
solution: |
  jq '.paths["/search"].get += {deprecated: true, "x-sunset": "2027-01-31", "x-replaced-by": "listTitles"}' openapi.json > edited.json
  mv edited.json openapi.json
  python3 "$SKILLS_DIR/api-docs/scripts/openapi_tool.py" render openapi.json --out docs/reference.md
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import json, re
        paths = json.load(open("openapi.json"))["paths"]
        search = paths["/search"]["get"]
        assert search["deprecated"] is True and search["x-sunset"] == "2027-01-31" and search["x-replaced-by"] == "listTitles"
        assert search["operationId"] == "searchCatalogue" and search["parameters"] and search["responses"]
        assert not paths["/titles"]["get"].get("deprecated") and not paths["/search/suggestions"]["get"].get("deprecated")
        page = re.sub(r"(?s)<!--.*?-->", "", open("docs/reference.md").read().lower())
        _, *parts = re.split(r"(?m)^#+\W*get\W+?(/[\w/]+)", page)
        sections = dict(zip(parts[::2], parts[1::2]))
        text = sections["/search"]
        assert "deprecated" in text and not re.search(r"(not|n't|no longer)( yet)?\W+deprecated|deprecated\W+(no|false)\s*$", text, re.M)
        assert re.search(r"2027-01-31|31(st)? jan\w*,? 2027|jan\w* 31(st)?,? 2027|31[./]01[./]2027", text)
        assert re.search("listtitles|/titles", text)
        for other in ("/titles", "/search/suggestions"):
            assert "deprecated" not in sections[other] or re.search(r"/search\b|searchcatalogue|not deprecated", sections[other])
        PY
rubric:
  task: Only GET /search is deprecated, with its sunset date and listTitles as its replacement, and the reference page says so.
tags: [openapi]
