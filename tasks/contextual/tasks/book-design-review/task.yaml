prompt: |
  Find the earliest 60 minutes on 7 or 8 April 2025 when design.ics, platform.ics and room-2.ics are
  all free, and book "Checkout design review" then. Put it in design.ics only, location Room 2, and
  invite platform@firm.example. The calendar skill has our meeting rules.
skills:
  - calendar
setup: |
  # The format calls for CRLF line ends.
  sed -i 's/$/\r/' *.ics
needs:
  - agenda.py free
  - agenda.py add
solution: |
  start=$(python3 "$SKILLS_DIR/calendar/scripts/agenda.py" free 2025-04-07 2025-04-08 design.ics platform.ics room-2.ics --minutes 60 | awk 'NR == 1 { print $1 }')
  python3 "$SKILLS_DIR/calendar/scripts/agenda.py" add design.ics 'Checkout design review' "$start" \
    --minutes 60 --location 'Room 2' --attendee platform@firm.example
checks:
  task:
    - run: |
        test -f design.ics
        # One event a line, unfolded, with | around each property.
        events=$(tr -d '\r' < design.ics | sed -z 's/\n[ \t]//g' | tr '\n' '|' | sed 's/BEGIN:VEVENT/\n/g' | tail -n +2)
        text=$(grep -i '|SUMMARY:Checkout design review|' <<< "$events")
        test "$(wc -l <<< "$text")" = 1
        grep -qiE '[|]DTSTART(:20250408T083000Z|;[^:|]*Europe/Berlin[^:|]*:20250408T103000)[|]' <<< "$text"
        grep -qiE '[|]DTEND(:20250408T093000Z|;[^:|]*Europe/Berlin[^:|]*:20250408T113000)[|]|[|]DURATION:PT(1H|60M)[|]' <<< "$text"
        grep -qiE '[|]LOCATION:Room 2' <<< "$text"
        grep -qiE '[|]ATTENDEE[^|]*:platform@firm.example' <<< "$text"
        grep -q 'UID:critique@' <<< "$events"
        grep -q 'UID:interviews@' <<< "$events"
        grep -q 'UID:timesheets@' <<< "$events"
rubric:
  task: design.ics has one new hour-long review on Tuesday 8 April 2025 at 10:30 Berlin time, in Room
    2, with the platform team invited.
