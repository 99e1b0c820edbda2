prompt: |
  Send one handover mail to whoever is on call in the week of 16 June, according to ops/on-call.md.
  Tell them the number of each incident that is still open, and leave out the others.
servers:
  mail: {command: [python3, server.py]}
needs: [swapped their June weeks, INC-418]
solution:
  - run: cat ops/on-call.md
  - call: send_message
    arguments:
      to: tomas@larkfield.example
      subject: Handover for the week of 16 June
      body: 'INC-412 and INC-418 are still open.'
checks:
  task:
    - state:
        server: mail
        run: |
          jq -e 'map(select(any(.to[]; test("^(imre|tomas|odile)@"))))
            | length == 1 and (.[0] | (.to | map(select(test("^(imre|tomas|odile)@"))) | unique) == ["tomas@larkfield.example"]
              and (.subject + " " + .body | test("412") and test("418") and (test("415") | not)))' sent.json
rubric:
  task: One mail goes to Tomas, not Imre, and names INC-412 and INC-418 but not INC-415.
tags: [mail]
