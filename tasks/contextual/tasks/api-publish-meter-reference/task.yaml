prompt: |
  Partners keep asking for a reference page for the meter API. openapi.json has a few mistakes in it,
  so fix whatever the api-docs skill's linter complains about, then generate docs/reference.md.
skills: [api-docs]
needs: ["openapi_tool.py render"]
solution: |
  sed -i -e 's,schemas/Readings",schemas/Reading",' \
    -e 's/"listMeters",/& "summary": "List meters",/' \
    -e '/readings.latest/,/operationId/s/getMeter/getLatestReading/' openapi.json
  python3 "$SKILLS_DIR/api-docs/scripts/openapi_tool.py" render openapi.json --out docs/reference.md
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import json, re
        spec = json.load(open("openapi.json"))
        def resolved(node):
            for key in node["$ref"].split("/") if "$ref" in node else []:
                node = spec if key == "#" else node[key]
            return node
        paths = ["/meters", "/meters/{meterId}", "/meters/{meterId}/readings/latest"]
        public = [spec["paths"][path]["get"] for path in paths]
        internal = spec["paths"]["/meters/{meterId}/recalibrate"]["post"]
        assert len({op["operationId"] for op in [*public, internal]} - {""}) == 4 and internal["x-internal"]
        assert all(op["summary"].strip() and not op.get("x-internal") for op in public)
        assert all(resolved({"$ref": ref}) for ref in re.findall(r'"\$ref": "(.*?)"', json.dumps(spec)))
        reading = resolved(public[2]["responses"]["200"])["content"]["application/json"]["schema"]
        assert "kilowattHours" in resolved(reading)["properties"]
        page = open("docs/reference.md").read()
        assert set(re.findall(r"/meters(?:/[\w{}]+)*", page)) >= set(paths) and not re.search("(?i)calibrat", page)
        # A page that was made before the repairs lacks the new id and the new summary.
        ids = [bool(re.search(rf"\b{op['operationId']}\b", page)) for op in public]
        assert all(ids) or not any(ids) and all(op["summary"] in page for op in public)
        PY
rubric:
  task: The missing summary, the repeated id and the broken reference are fixed, and the reference page shows the three public operations but not the internal one.
tags: [openapi]
