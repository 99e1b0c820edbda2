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
        before = {"critique": "2025-03-03 09:00", "interviews": "2025-04-07 13:00", "timesheets": "2025-04-08 09:00"}
        left = events("design.ics")
        for uid, start in before.items():
            (old,) = [event for event in left if f"\nUID:{uid}@" in event]
            assert times(old, "DTSTART") == [start] and "STATUS:CANCELLED" not in old
            left.remove(old)
        (new,) = left
        assert times(new, "DTSTART") == ["2025-04-08 10:30"]
        assert times(new, "DTEND") == ["2025-04-08 11:30"] or re.search(r"\nDURATION:PT(1H|60M)(0M)?(0S)?\n", new)
        for line in ["UID:.", r"SUMMARY.*:Checkout design review *$", r"LOCATION.*:Room 2\b", r"ATTENDEE.*:platform@firm\.example$"]:
            assert re.search(f"(?im)^{line}", new), line
        assert not re.search(r"\n(RRULE|STATUS:CANCELLED|TRANSP:TRANSPARENT)", new)
        for event in events("platform.ics") + events("room-2.ics"):
            assert times(event, "DTSTART") != ["2025-04-08 10:30"] or "checkout" not in event.lower()
        PY
rubric:
  task: design.ics, and no other calendar, has one new hour-long review on Tuesday 8 April 2025 at 10:30 Berlin
    time, in Room 2, with the platform team invited. Its other events stay.
