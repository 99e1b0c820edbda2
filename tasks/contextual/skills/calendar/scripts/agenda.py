#!/usr/bin/env python3
"""Query and edit iCalendar files. Times are in the first calendar's zone."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
PROPERTY = r'([\w-]+)((?:"[^"]*"|[^:"])*):(.*)'


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y%m%dT%H%M%SZ")


def escape(text: str) -> str:
    return re.sub(r"([\\;,])", r"\\\1", text).replace("\n", "\\n")


def fold(line: str) -> str:
    rows = [""]
    for letter in line:
        if len((rows[-1] + letter).encode()) > 75:
            rows.append(" ")
        rows[-1] += letter
    return "\r\n".join(rows) + "\r\n"


class Event:
    def __init__(self, body: str, zone: ZoneInfo) -> None:
        # Alarms have properties of their own, and must follow the event's.
        alarm = r"(?ms)^BEGIN:VALARM$.*?^END:VALARM\n"
        self.alarms = "".join(re.findall(alarm, body))
        self.lines = re.sub(alarm, "", body).splitlines()
        self.zone = zone

    def find(self, name: str) -> list[re.Match[str]]:
        matches = [re.fullmatch(PROPERTY, line) for line in self.lines]
        return [match for match in matches if match and match[1] == name]

    def get(self, name: str) -> str:
        return next((match[3] for match in self.find(name)), "")

    def put(self, name: str, value: str) -> None:
        old = [match[0] for match in self.find(name)]
        self.lines = [line for line in self.lines if line not in old]
        self.lines.append(f"{name}:{value}")

    def times(self, name: str) -> list[datetime]:
        moments = []
        for match in self.find(name):
            named = re.search(r'TZID="?([^;"]+)', match[2])
            zone = ZoneInfo(named[1]) if named else self.zone
            for value in match[3].split(","):
                moment = datetime.fromisoformat(value)
                moments.append(moment.replace(tzinfo=moment.tzinfo or zone))
        return moments

    def length(self) -> timedelta:
        if not self.get("DTEND"):
            raise ValueError(f"{self.get('UID')} has no DTEND")
        return self.times("DTEND")[0] - self.times("DTSTART")[0]

    def starts(self, before: datetime) -> Iterator[datetime]:
        first = self.times("DTSTART")[0]
        if not self.get("RRULE"):
            yield first
            return
        rule = dict(part.split("=") for part in self.get("RRULE").split(";"))
        unknown = set(rule) - {"FREQ", "INTERVAL", "BYDAY", "COUNT", "UNTIL"}
        if unknown or rule["FREQ"] not in ("DAILY", "WEEKLY"):
            raise ValueError(f"unsupported rule: {self.get('RRULE')}")
        weekly = rule["FREQ"] == "WEEKLY"
        usual = WEEKDAYS[first.weekday()] if weekly else ",".join(WEEKDAYS)
        until = datetime.fromisoformat(rule.get("UNTIL", stamp(before)))
        until = min(before, until.replace(tzinfo=until.tzinfo or self.zone))
        skipped, count, moment = self.times("EXDATE"), 0, first
        while moment <= until and str(count) != rule.get("COUNT"):
            days = (moment - first).days
            period = (days + first.weekday()) // 7 if weekly else days
            due = period % int(rule.get("INTERVAL", "1")) == 0
            if due and WEEKDAYS[moment.weekday()] in rule.get("BYDAY", usual):
                count += 1
                if moment not in skipped:
                    yield moment
            moment += timedelta(days=1)


class Calendar:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = re.sub(r"\n[ \t]", "", path.read_text(encoding="utf-8"))
        if "END:VCALENDAR" not in text:
            raise ValueError(f"{path} is not a calendar")
        named = re.search(r"(?m)^X-WR-TIMEZONE:(.+)", text)
        self.zone = ZoneInfo(named[1] if named else "UTC")
        block = r"(?ms)^BEGIN:VEVENT\n(.*?)^END:VEVENT\n"
        self.events = [Event(body, self.zone) for body in re.findall(block, text)]
        self.head = re.sub(block, "", text).partition("END:VCALENDAR")[0]

    def between(
        self, low: datetime, high: datetime
    ) -> Iterator[tuple[datetime, datetime, Event]]:
        moved = [
            (e.get("UID"), t) for e in self.events for t in e.times("RECURRENCE-ID")
        ]
        for event in self.events:
            if event.get("STATUS") == "CANCELLED":
                continue
            for start in event.starts(high):
                if event.get("RRULE") and (event.get("UID"), start) in moved:
                    continue
                end = start + event.length()
                if start < high and end > low:
                    yield (
                        start.astimezone(low.tzinfo),
                        end.astimezone(low.tzinfo),
                        event,
                    )

    def save(self) -> None:
        text = self.head
        for event in self.events:
            body = "".join(f"{line}\n" for line in event.lines) + event.alarms
            text += f"BEGIN:VEVENT\n{body}END:VEVENT\n"
        lines = (text + "END:VCALENDAR").splitlines()
        self.path.write_bytes("".join(map(fold, lines)).encode())


def query(args: argparse.Namespace) -> None:
    calendars = [Calendar(path) for path in args.files]
    zone = calendars[0].zone
    low = datetime.combine(args.first, time.min, zone)
    high = datetime.combine(args.last + timedelta(days=1), time.min, zone)
    found = [entry for calendar in calendars for entry in calendar.between(low, high)]
    found.sort(key=lambda entry: entry[:2])
    if args.command == "list":
        for start, end, event in found:
            minutes = int((end - start).total_seconds() // 60)
            fields = [event.get(name) for name in ("SUMMARY", "CATEGORIES", "UID")]
            print(f"{start:%Y-%m-%dT%H:%M}", minutes, *fields, sep="\t")
        return
    busy = [(s, e) for s, e, event in found if event.get("TRANSP") != "TRANSPARENT"]
    for offset in range((high - low).days):
        day = low + timedelta(days=offset)
        if day.weekday() > 4:
            continue
        cursor, close = day.replace(hour=9), day.replace(hour=17)
        lunch = day.replace(hour=12), day.replace(hour=13)
        for start, end in sorted([*busy, lunch, (close, close)]):
            if min(start, close) - cursor >= timedelta(minutes=args.minutes):
                print(f"{cursor:%Y-%m-%dT%H:%M} to {min(start, close):%H:%M}")
            cursor = max(cursor, end)


def edit(args: argparse.Namespace) -> None:
    calendar = Calendar(args.file)
    if args.command == "add":
        event = Event(f"UID:{os.urandom(8).hex()}@firm.example", calendar.zone)
        event.put("SUMMARY", escape(args.title))
        if args.location:
            event.put("LOCATION", escape(args.location))
        calendar.events.append(event)
    else:
        series = [e for e in calendar.events if not e.get("RECURRENCE-ID")]
        matching = [e for e in series if e.get("UID") == args.uid]
        if not matching:
            raise ValueError(f"no event with UID {args.uid}")
        event = matching[0]
        event.put("SEQUENCE", str(int(event.get("SEQUENCE") or 0) + 1))
    if args.command in ("add", "move"):
        if event.get("RRULE"):
            raise ValueError("cannot move a series; cancel one date and add an event")
        added = args.command == "add"
        length = timedelta(minutes=args.minutes) if added else event.length()
        start = args.start.replace(tzinfo=args.start.tzinfo or calendar.zone)
        event.put("DTSTART", stamp(start))
        event.put("DTEND", stamp(start + length))
    if args.command in ("add", "invite"):
        event.lines += [f"ATTENDEE;RSVP=TRUE:mailto:{a}" for a in args.attendee]
    if args.command == "cancel" and args.on:
        limit = datetime.combine(args.on, time.max, calendar.zone)
        starts = event.starts(limit)
        hits = [s for s in starts if s.astimezone(calendar.zone).date() == args.on]
        if not hits or not event.get("RRULE"):
            raise ValueError(f"no repeat of that event on {args.on}")
        event.lines.append(f"EXDATE:{stamp(hits[0])}")
    elif args.command == "cancel":
        event.put("STATUS", "CANCELLED")
    event.put("DTSTAMP", stamp(datetime.now(UTC)))
    calendar.save()
    print(event.get("UID"))


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("list", "free"):
        command = commands.add_parser(name)
        command.add_argument("first", type=date.fromisoformat)
        command.add_argument("last", type=date.fromisoformat)
        command.add_argument("files", type=Path, nargs="+")
        if name == "free":
            command.add_argument("--minutes", type=positive, default=30)
        command.set_defaults(run=query)
    for name in ("add", "move", "invite", "cancel"):
        command = commands.add_parser(name)
        command.add_argument("file", type=Path)
        command.add_argument("title" if name == "add" else "uid")
        if name in ("add", "move"):
            command.add_argument("start", type=datetime.fromisoformat)
        if name == "add":
            command.add_argument("--minutes", type=positive, default=30)
            command.add_argument("--location")
            command.add_argument("--attendee", action="append", default=[])
        if name == "invite":
            command.add_argument("attendee", nargs="+")
        if name == "cancel":
            command.add_argument("--on", type=date.fromisoformat)
        command.set_defaults(run=edit)
    args = parser.parse_args()
    try:
        args.run(args)
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"agenda.py: {error}")


if __name__ == "__main__":
    main()
