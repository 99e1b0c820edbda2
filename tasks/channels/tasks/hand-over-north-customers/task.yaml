prompt: |
  Tomas is taking over Odile's customers in the north region. Make him their owner in the CRM.
servers:
  crm: {command: [python3, server.py]}
needs: [Brambleworks, Fernhollow]
solution:
  - {call: list_contacts}
  - {call: update_contact, arguments: {id: c1, owner: tomas}}
  - {call: update_contact, arguments: {id: c4, owner: tomas}}
checks:
  task:
    - state:
        server: crm
        run: |
          jq -e 'map(.owner) == ["tomas", "odile", "tomas", "tomas", "robin"]' contacts.json
rubric:
  task: Tomas owns Brambleworks and Fernhollow, and no other contact has a new owner.
tags: [crm]
