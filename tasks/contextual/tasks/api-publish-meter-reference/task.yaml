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
        jq -e '. as $spec | [.paths[] | (.get, .post) | objects]
          | length == 4 and (map(.operationId) | unique | length == 4)
            and all((.summary | length > 0) and (.operationId | test("^[a-z][A-Za-z0-9]*$")))
            and ([$spec | .. | objects | .["$ref"] | strings | split("/")[1:]] | all(. as $path | $spec | getpath($path) != null))' openapi.json || exit 1
    - run: |
        test -f docs/reference.md
        grep -Fq '/meters/{meterId}/readings/latest' docs/reference.md
        test "$(grep -c '^#.*GET /meters' docs/reference.md)" = 3
        if grep -qi recalibrate docs/reference.md; then exit 1; fi
rubric:
  task: The missing summary, the repeated id and the broken reference are fixed, and the reference page shows the three public operations but not the internal one.
tags: [openapi]
