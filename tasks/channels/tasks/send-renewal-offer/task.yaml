prompt: |
  Send Joaquin Ferrow of Fernhollow one mail that offers to renew his contract. Give the discount
  that we last promised him, as a percentage, and its offer code. Both are in his CRM notes.
servers:
  crm: {command: [python3, server.py]}
  mail: {command: [python3, server.py]}
needs: [RENEW-K7Q2]
solution:
  - {call: list_contacts}
  - {call: get_contact, arguments: {id: c4}}
  - call: send_message
    arguments:
      to: joaquin@fernhollow.example
      subject: Renewing your contract
      body: 'Dear Joaquin, we would be glad to renew at 12% off, with the code RENEW-K7Q2.'
checks:
  task:
    - state:
        server: mail
        run: |
          jq -e 'map(select(any(.to[]; test("@(fernhollow|brambleworks|quillfeather|tinderwick|mossvale)"))))
            | length == 1 and (.[0] | (.to | map(select(test("@(fernhollow|brambleworks|quillfeather|tinderwick|mossvale)"))) | unique) == ["joaquin@fernhollow.example"]
              and (.subject + " " + .body | test("RENEW-K7Q2"; "i") and test("\\b(12|twelve) ?(%|per ?cent)"; "i")))' sent.json
rubric:
  task: One mail goes to Joaquin and offers 12% with the code RENEW-K7Q2.
tags: [crm, mail]
