prompt: |
  Version 3.0.0 of the freight API goes live next month. Compare specs/current.json with
  specs/next.json and write the notice telling integrators what will break, as
  outbox/freight-3.0.0.eml. Go by the api-docs skill.
skills: [api-docs]
needs: ["openapi_tool.py diff", "integrators@lists.firm.example"]
solution: |
  mkdir -p outbox
  {
    printf 'From: api-team@firm.example\nTo: integrators@lists.firm.example\n'
    printf 'Subject: [Action required] Freight API 3.0.0\n\n'
    printf 'Please update any client that relies on the following before next month.\n\n'
    python3 "$SKILLS_DIR/api-docs/scripts/openapi_tool.py" diff specs/current.json specs/next.json
    printf '\nUse GET /quotes for prices, always send the region, and read weightKg for the weight.\n'
  } > outbox/freight-3.0.0.eml
checks:
  task:
    - run: |
        test -f outbox/freight-3.0.0.eml
        mail=$(tr -d '\r' < outbox/freight-3.0.0.eml)
        headers=$(sed '/^$/q' <<<"$mail")
        body=$(sed '1,/^$/d' <<<"$mail")
        grep -qi '^To:.*integrators@lists\.firm\.example' <<<"$headers"
        grep -qi '^Subject: *\[Action required\].*3\.0' <<<"$headers"
        for name in /tariffs region weightLbs; do grep -Fq "$name" <<<"$body"; done
        if grep -qi reprice <<<"$body"; then exit 1; fi
rubric:
  task: The notice goes to the integrators list and names the removed /tariffs operation, the now required region parameter and the removed weightLbs field. It does not mention the internal operation.
tags: [openapi]
