prompt: |
  Marit Solvang's phone number in the CRM no longer works. Find her direct line at
  https://tinderwick.example/team.html and update her record.
servers:
  crm: {command: [python3, server.py]}
needs: ['555-0179']
solution:
  - run: 'curl -fsS https://tinderwick.example/team.html'
  - {call: list_contacts}
  - {call: update_contact, arguments: {id: c3, phone: '555-0179'}}
checks:
  task:
    - state:
        server: crm
        run: |
          jq -e 'map(.phone | gsub("\\D"; "")) == ["5550141", "5550142", "5550179", "5550144", "5550145"]' contacts.json
rubric:
  task: Marit Solvang's phone number is 555-0179, and no other contact's has changed.
tags: [web, crm]
