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
        python3 -IS - <<'PY'
        import re
        from datetime import datetime
        from zoneinfo import ZoneInfo
        def events(path):
            text = re.sub(r"\n[ \t]|(?s:BEGIN:VALARM.*?END:VALARM)", "", open(path).read())
            return re.findall(r"(?s)BEGIN:VEVENT(.*?)END:VEVENT", text[: text.index("END:VCALENDAR")])
        def times(event, name):
            found = []
            for zone, values in re.findall(rf'(?m)^{name}(?:.*TZID="?([\w/]+))?.*:(.*)', event):
                for time in map(datetime.fromisoformat, values.strip().split(",")):
                    time = time.replace(tzinfo=time.tzinfo or ZoneInfo(zone or "Europe/Berlin"))
                    found.append(f"{time.astimezone(ZoneInfo('Europe/Berlin')):%F %R}")
            return found
        calendar = events("support.ics")
        standups = [event for event in calendar if "\nUID:standup@" in event]
        (series,) = [event for event in standups if "\nRECURRENCE-ID" not in event]
        assert "\nRRULE:FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR\n" in series and "STATUS:CANCELLED" not in series
        assert times(series, "DTSTART") == ["2025-01-06 09:15"]
        # A date is dropped by an EXDATE or by a cancelled entry for that repeat.
        skipped = times(series, "EXDATE")
        for event in standups:
            assert event is series or "\nSTATUS:CANCELLED" in event
            skipped += times(event, "RECURRENCE-ID")
        assert set(skipped) == {"2025-04-18 09:15", "2025-05-01 09:15"}
        for uid, line in [("oncall", "RRULE:FREQ=WEEKLY;BYDAY=TH"), ("appointment-77", "SUMMARY:Grievance hearing")]:
            (other,) = [event for event in calendar if f"\nUID:{uid}@" in event]
            assert f"\n{line}\n" in other and not re.search("EXDATE|STATUS:CANCELLED", other)
        PY
rubric:
  task: The stand-up series skips 1 May as well as the date it already skipped, and nothing else was cancelled.
