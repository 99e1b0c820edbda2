prompt: |
  Book a room for "Autumn planning" on 12 June 2025, from 10:00 to 11:00. It must be free, seat
  seven and have a screen. Invite nobody yet.
servers:
  calendar: {command: [python3, server.py]}
needs: [damson, '2025-06-12T10:30']
solution:
  - {call: list_rooms}
  - {call: list_events}
  - call: create_event
    arguments:
      title: Autumn planning
      start: '2025-06-12T10:00'
      end: '2025-06-12T11:00'
      room: damson
checks:
  task:
    - state:
        server: calendar
        run: |
          jq -e '.[2:] | map(select(.cancelled | not))
            | length == 1 and (.[0] | (.title | test("autumn planning"; "i")) and .room == "damson"
              and .start == "2025-06-12T10:00" and .end == "2025-06-12T11:00" and .attendees == [])' events.json
rubric:
  task: Autumn planning is booked once, in the room damson, on 12 June 2025 from 10:00 to 11:00.
tags: [calendar]
