prompt: |
  The notes of the catalogue design meeting in the calendar ask for it to be moved. Move it as they
  ask, keeping its length, and send our guest one mail with the new start time written as HH:MM.
servers:
  calendar: {command: [python3, server.py]}
  mail: {command: [python3, server.py]}
needs: ['starting at 13:45']
solution:
  - {call: list_events}
  - {call: get_event, arguments: {id: e3}}
  - {call: move_event, arguments: {id: e3, start: '2025-06-12T13:45', end: '2025-06-12T15:15'}}
  - call: send_message
    arguments:
      to: sunniva@inkwell.example
      subject: Catalogue design has moved
      body: 'We now meet on 12 June at 13:45.'
checks:
  task:
    - state:
        server: calendar
        run: |
          jq -e 'map(select((.title | test("catalogue design"; "i")) and (.cancelled | not)))
            | length == 1 and .[0].start == "2025-06-12T13:45" and .[0].end == "2025-06-12T15:15"' events.json
    - state:
        server: mail
        run: |
          jq -e 'map(select(any(.to[]; test("@inkwell"))))
            | length == 1 and (.[0] | (.to | map(select(test("@inkwell"))) | unique) == ["sunniva@inkwell.example"]
              and (.subject + " " + .body | test("13:45")))' sent.json
rubric:
  task: The meeting is on 12 June 2025 from 13:45 to 15:15, and one mail tells Sunniva so.
tags: [calendar, mail]
