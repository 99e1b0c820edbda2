prompt: |
  Put the talk on returnable packaging from https://packforum.example/ in the calendar, with its
  title and the time at which it will really be held. It needs no room and no attendees.
servers:
  calendar: {command: [python3, server.py]}
needs: [traded places]
solution:
  - run: 'curl -fsS https://packforum.example/'
  - call: create_event
    arguments:
      title: 'Crates that come back: returnable packaging for small shops'
      start: '2025-06-18T14:15'
      end: '2025-06-18T15:00'
checks:
  task:
    - state:
        server: calendar
        run: |
          jq -e '.[2:] | map(select(.cancelled | not))
            | length == 1 and (.[0] | (.title | test("crates that come back|returnable packaging"; "i"))
              and .start == "2025-06-18T14:15" and .end == "2025-06-18T15:00" and .room == "")' events.json
rubric:
  task: One event for the talk is added on 18 June 2025, from 14:15 to 15:00.
tags: [web, calendar]
