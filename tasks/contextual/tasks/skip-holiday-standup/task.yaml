prompt: |
  The office is closed on Thursday 1 May 2025. Take that day's stand-up off support.ics with the
  calendar skill. All the other stand-ups carry on, and so does the on-call check that day.
skills:
  - calendar
setup: |
  # The format calls for CRLF line ends.
  sed -i 's/$/\r/' *.ics
needs:
  - agenda.py cancel
solution: |
  python3 "$SKILLS_DIR/calendar/scripts/agenda.py" cancel support.ics standup@firm.example --on 2025-05-01
checks:
  task:
    - run: |
        test -f support.ics
        # One event a line, unfolded, with | around each property.
        events=$(tr -d '\r' < support.ics | sed -z 's/\n[ \t]//g' | tr '\n' '|' | sed 's/BEGIN:VEVENT/\n/g' | tail -n +2)
        series=$(grep '|UID:standup@' <<< "$events" | grep '|RRULE:')
        grep -q '|RRULE:FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR|' <<< "$series"
        if grep -q STATUS:CANCELLED <<< "$series"; then exit 1; fi
        # A date is dropped by an EXDATE or by a cancelled entry for that repeat.
        skipped=$({
          grep -oE '[|]EXDATE[^|]*' <<< "$series"
          grep '|UID:standup@' <<< "$events" | grep STATUS:CANCELLED | grep -oE '[|]RECURRENCE-ID[^|]*' || true
        } | grep -oE '[0-9]{8}(T[0-9]{6}Z?)?' | sed 's/T071500Z/T091500/' | sort -u | xargs)
        test "$skipped" = '20250418T091500 20250501T091500'
        text=$(grep -i '|UID:oncall@' <<< "$events")
        test "$(wc -l <<< "$text")" = 1
        if grep -qE 'EXDATE|STATUS:CANCELLED' <<< "$text"; then exit 1; fi
rubric:
  task: The stand-up series skips 1 May as well as the date it already skipped, and nothing else was cancelled.
