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
        calendar = events("purchasing.ics")
        (call,) = [event for event in calendar if "\nUID:call-4410@" in event or "contract call" in event]
        assert "\nUID:call-4410@firm.example\n" in call and not re.search(r"\n(RRULE|STATUS:CANCELLED)", call)
        assert times(call, "DTSTART") == ["2025-04-11 14:30"]
        assert times(call, "DTEND") == ["2025-04-11 15:15"] or not times(call, "DTEND") and re.search(r"\nDURATION:PT(0H)?45M", call)
        assert int(re.search(r"\nSEQUENCE:(\d+)", call)[1]) > 2
        assert {"sales@tinderwick.example", "legal@firm.example"} <= set(re.findall(r"(?i)\nATTENDEE.*:(.*)", call))
        for uid, start in [("call-4411", "2025-04-09 15:00"), ("appointment-77", "2025-04-10 15:00")]:
            (other,) = [event for event in calendar if f"\nUID:{uid}@" in event]
            assert times(other, "DTSTART") == [start] and "STATUS:CANCELLED" not in other
        PY
rubric:
  task: The contract call keeps its UID and guests, has a higher SEQUENCE and runs 14:30 to 15:15 on 11 April;
    the week's other events are where they were.
