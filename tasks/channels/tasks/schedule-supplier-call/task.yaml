prompt: |
  Anselm from Quillfeather has mailed about a call. Add it to the calendar at the first of his
  suggested times that clashes with nothing there, with him as an attendee. No room or reply is
  needed.
servers:
  mail: {command: [python3, server.py]}
  calendar: {command: [python3, server.py]}
needs: ['45 minutes', '2025-06-12T10:30']
solution:
  - {call: list_messages}
  - {call: read_message, arguments: {id: m2}}
  - {call: list_events}
  - call: create_event
    arguments:
      title: Call with Anselm Okoro
      start: '2025-06-12T15:30'
      end: '2025-06-12T16:15'
      attendees: anselm@quillfeather.example
checks:
  task:
    - state:
        server: calendar
        run: |
          jq -e '.[2:] | map(select(.cancelled | not))
            | length == 1 and (.[0] | .start == "2025-06-12T15:30" and .end == "2025-06-12T16:15"
              and any(.attendees[]; . == "anselm@quillfeather.example"))' events.json
rubric:
  task: One event with Anselm is added on 12 June 2025, from 15:30 to 16:15.
tags: [mail, calendar]
