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
        jq -e '(.paths["/search"].get | .deprecated == true and .["x-sunset"] == "2027-01-31" and .["x-replaced-by"] == "listTitles")
          and [.paths[][] | objects | select(.deprecated) | .operationId] == ["searchCatalogue"]' openapi.json || exit 1
    - run: |
        section=$(awk '/^## / { inside = ($2 == "GET" && $3 == "/search") } inside' docs/reference.md) || exit 1
        grep -qi deprecated <<<"$section"
        grep -Eq '2027-01-31|31 January 2027' <<<"$section"
rubric:
  task: Only GET /search is deprecated, with its sunset date and listTitles as its replacement, and the reference page says so.
tags: [openapi]
