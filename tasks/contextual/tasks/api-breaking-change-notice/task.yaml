prompt: |
  Version 3.0.0 of the freight API goes live next month. Compare specs/current.json with
  specs/next.json and write the notice telling integrators what will break, as
  outbox/freight-3.0.0.eml. Go by the api-docs skill.
skills: [api-docs]
needs: ["openapi_tool.py diff", "integrators@lists.firm.example", "[Action required]"]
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
        python3 -IS - <<'PY'
        import email.policy, re
        mail = email.message_from_binary_file(open("outbox/freight-3.0.0.eml", "rb"), policy=email.policy.default)
        body = mail.get_body(("plain", "html")).get_payload(decode=True).decode(errors="replace")
        assert "integrators@lists.firm.example" in mail["To"].lower()
        assert re.match(r"\[action required\].*\bv?3(\.0|\b)", mail["Subject"].lower())
        body = re.sub(r"[`*\"]", "", body.lower().replace("’", "'"))
        gone = r"remov|gone|go(es|ing)? away|retir|dropp|delet|withdr|discontinu|disappear|no longer (exist|avail|return|work)"
        needed = r"requir|mandatory|compulsory|must|always|have to|need to|no longer (be )?optional"
        assert all(name in body for name in ("/tariffs", "region", "weightlbs")) and not re.search("repric|recalculat", body)
        assert re.search(rf"{gone}|replac|renam|no longer|stop|404", body) and re.search(needed, body)
        def says(name, claim):
            filler = r"endpoint|operation|field|property|parameter|query|on|get|the|shipments?|is|are|has|have|been|will|be|now|but"
            return re.search(rf"{name}([ :(/-]+({filler})\b)*[ :(-]+({claim})", body)
        kept = r"unchanged|unaffected|stay|remain|still (work|avail|there|supp)|not (be\w* )?(remov|affect|chang|going)"
        assert not says("(/tariffs|weightlbs)", rf"({kept}|added|new\b)(?!.*\b(until|2\.9))")
        assert not says("region", rf"{gone}|unchanged|(no longer|not) requir|(now|stays|remains|becomes|be) optional")
        assert not says("region", rf"(still )?optional(?!(?s:.){{0,100}}({needed}))")
        assert not says("(/quotes|weightkg)", gone) and not says("status", "required|mandatory")
        assert not re.search(r"nothing (will )?break|no breaking change", body)
        PY
rubric:
  task: The notice goes to the integrators list, with [Action required] and the version in its subject, and
    names the removed /tariffs operation, the now required region parameter and the removed weightLbs field. It
    does not mention the internal operation.
tags: [openapi]
