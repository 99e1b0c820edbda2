prompt: |
  Joaquin from Fernhollow has mailed about a fault in our shop. Open one tracker issue for it, with
  the error code in its title, and assign it to Imre. The priority is high if he cannot order at
  all, and normal if he has a way round it.
servers:
  mail: {command: [python3, server.py]}
  tracker: {command: [python3, server.py]}
needs: [CK-5083]
solution:
  - {call: list_messages}
  - {call: read_message, arguments: {id: m2}}
  - call: create_issue
    arguments:
      title: CK-5083 when paying by invoice
      body: 'Reported by Joaquin Ferrow. Paying by card works.'
      assignee: imre
checks:
  task:
    - state:
        server: tracker
        run: |
          jq -e 'map(select(.status == "open" and (.title | test("CK.?5083"; "i"))))
            | length == 1 and .[0].priority == "normal" and .[0].assignee == "imre"' issues.json
rubric:
  task: One issue with CK-5083 in its title is opened for Imre, at normal priority.
tags: [mail, tracker]
