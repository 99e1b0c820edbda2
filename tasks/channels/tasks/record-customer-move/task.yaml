prompt: |
  Liesel from Mossvale has mailed to say that they are moving. Put the address to which we should
  send post in her CRM record.
servers:
  mail: {command: [python3, server.py]}
  crm: {command: [python3, server.py]}
needs: ['12 Heron Court']
solution:
  - {call: list_messages}
  - {call: read_message, arguments: {id: m2}}
  - {call: list_contacts}
  - {call: update_contact, arguments: {id: c5, address: '12 Heron Court, Eastmere'}}
checks:
  task:
    - state:
        server: crm
        run: |
          jq -e '(.[4].address | test("\\b12,? Heron (Court|Ct)\\W+Eastmere"; "i") and (test("Gasworks|Tanners"; "i") | not))
            and (.[:4] | map(.address)) == ["4 Kiln Yard, Eastmere", "18 Weir Street, Dunhollow",
              "2 Rope Walk, Saltby", "71 Orchard Row, Eastmere"]' contacts.json
rubric:
  task: Liesel Amadi's address is 12 Heron Court, Eastmere, and no other contact's has changed.
tags: [mail, crm]
