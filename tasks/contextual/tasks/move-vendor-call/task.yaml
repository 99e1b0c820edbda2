prompt: |
  Tinderwick can't make the contract call on Wednesday 9 April 2025. Move it to Friday 11 April at
  14:30 our time, same length, in purchasing.ics. Use the calendar skill so that it updates
  properly for the guests.
skills:
  - calendar
setup: |
  # The format calls for CRLF line ends.
  sed -i 's/$/\r/' *.ics
needs:
  - agenda.py move
solution: |
  python3 "$SKILLS_DIR/calendar/scripts/agenda.py" move purchasing.ics call-4410@firm.example 2025-04-11T14:30
checks:
  task:
    - run: |
        test -f purchasing.ics
        # One event a line, unfolded, with | around each property.
        events=$(tr -d '\r' < purchasing.ics | sed -z 's/\n[ \t]//g' | tr '\n' '|' | sed 's/BEGIN:VEVENT/\n/g' | tail -n +2)
        text=$(grep -i '|UID:call-4410@' <<< "$events")
        test "$(wc -l <<< "$text")" = 1
        grep -qE '[|]DTSTART(:20250411T123000Z|;[^:|]*Europe/Berlin[^:|]*:20250411T143000)[|]' <<< "$text"
        grep -qE '[|]DTEND(:20250411T131500Z|;[^:|]*Europe/Berlin[^:|]*:20250411T151500)[|]|[|]DURATION:PT45M[|]' <<< "$text"
        grep -qE '[|]SEQUENCE:([3-9]|[1-9][0-9])[|]' <<< "$text"
        grep -qE 'sales@tinderwick.example' <<< "$text"
        grep -qE 'legal@firm.example' <<< "$text"
        if grep -qE 'STATUS:CANCELLED' <<< "$text"; then exit 1; fi
        text=$(grep -i '|UID:call-4411@' <<< "$events")
        test "$(wc -l <<< "$text")" = 1
        grep -qE '[|]DTSTART(:20250409T130000Z|;[^:|]*Europe/Berlin[^:|]*:20250409T150000)[|]' <<< "$text"
rubric:
  task: The contract call keeps its UID and guests, has a higher SEQUENCE and runs 14:30 to 15:15 on 11
    April; the delivery check is where it was.
