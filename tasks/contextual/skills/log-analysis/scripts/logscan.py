#!/usr/bin/env python3
"""Count, time, merge and redact access and application logs."""

import argparse
import csv
import gzip
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

ACCESS = re.compile(r'(\S+) \S+ \S+ \[(.+?)\] "\S+ (\S+) \S+" (\d{3}) \S+ ([\d.]+)$')
EVENT = re.compile(r"(\d{4}-\S+) (DEBUG|INFO|WARN|ERROR|FATAL) +(.*)")
LEVELS = ["DEBUG", "INFO", "WARN", "ERROR", "FATAL"]
PROBES = {"/healthz", "/readyz"}


def read_lines(path: str) -> list[str]:
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8", errors="replace") as stream:
        return [line.rstrip("\n") for line in stream]


def instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def in_window(moment: datetime, args: argparse.Namespace) -> bool:
    if args.since and moment < args.since:
        return False
    return not args.until or moment < args.until


def requests(args: argparse.Namespace) -> Iterator[dict[str, str]]:
    for path in args.files:
        for number, line in enumerate(read_lines(path), 1):
            found = ACCESS.match(line)
            if not found:
                print(f"{path}:{number}: skipped, not an access line", file=sys.stderr)
                continue
            client, stamp, target, status, seconds = found.groups()
            moment = datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z")
            route = re.sub(r"/\d+(?=/|$)", "/:id", target.split("?")[0])
            if route not in PROBES and in_window(moment, args):
                yield {
                    "client": client,
                    "hour": f"{moment.astimezone(UTC):%Y-%m-%dT%H}",
                    "route": route,
                    "status": status,
                    "seconds": seconds,
                }


def count(args: argparse.Namespace) -> None:
    prefix = args.status.rstrip("x")
    totals = Counter(
        row[args.by] for row in requests(args) if row["status"].startswith(prefix)
    )
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow([args.by, "count"])
    out.writerows(sorted(totals.items(), key=lambda pair: (-pair[1], pair[0])))


def latency(args: argparse.Namespace) -> None:
    samples: dict[str, list[int]] = defaultdict(list)
    for row in requests(args):
        if row["status"] != "499":
            samples[row["route"]].append(round(float(row["seconds"]) * 1000))
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["route", "requests", "p50_ms", "p95_ms"])
    for route, times in sorted(samples.items()):
        times.sort()
        ranks = [(len(times) * percent + 99) // 100 for percent in (50, 95)]
        out.writerow([route, len(times), *(times[rank - 1] for rank in ranks)])


def timeline(args: argparse.Namespace) -> None:
    events = []
    for path in args.files:
        service = os.path.basename(path).split(".")[0]
        for found in filter(None, map(EVENT.match, read_lines(path))):
            moment, level = instant(found[1]), found[2]
            severe = LEVELS.index(level) >= LEVELS.index(args.level)
            if severe and in_window(moment, args):
                events.append((moment, f"{service} {level} {found[3]}"))
    for moment, text in sorted(events, key=lambda event: event[0]):
        print(f"{moment:%Y-%m-%dT%H:%M:%SZ} {text}")


def pseudonymise(text: str, kind: str, pattern: str) -> str:
    seen: dict[str, int] = {}

    def label(found: re.Match[str]) -> str:
        return f"<{kind}-{seen.setdefault(found[0].lower(), len(seen) + 1)}>"

    return re.sub(pattern, label, text)


def redact(args: argparse.Namespace) -> None:
    text = "\n".join(read_lines(args.file))
    text = re.sub(r'(?i)(token=|password=|Bearer )[^\s&"]+', r"\1<secret>", text)
    text = pseudonymise(text, "email", r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
    print(pseudonymise(text, "ip", r"\b\d{1,3}(?:\.\d{1,3}){3}\b"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (count, latency, timeline):
        command = commands.add_parser(action.__name__)
        command.set_defaults(action=action)
        command.add_argument("files", nargs="+")
        command.add_argument("--since", type=instant)
        command.add_argument("--until", type=instant)
    fields = ["route", "client", "status", "hour"]
    commands.choices["count"].add_argument("--by", choices=fields, default="route")
    commands.choices["count"].add_argument("--status", default="")
    commands.choices["timeline"].add_argument("--level", choices=LEVELS, default="WARN")
    command = commands.add_parser("redact")
    command.set_defaults(action=redact)
    command.add_argument("file")
    args = parser.parse_args()
    try:
        args.action(args)
    except (OSError, ValueError) as error:
        sys.exit(f"logscan: {error}")


if __name__ == "__main__":
    main()
