#!/usr/bin/env python3
"""Read a changelog, work out the next version and cut a release."""

import argparse
import re
import sys
from datetime import date
from pathlib import Path

UNRELEASED = "## [Unreleased]"


def entries(changelog: str, version: str) -> str:
    pattern = rf"^## \[{re.escape(version)}\][^\n]*\n?(.*?)(?=^## |\Z)"
    section = re.search(pattern, changelog, re.MULTILINE | re.DOTALL)
    if section is None:
        raise ValueError(f"no section for {version}")
    return section[1].strip()


def next_version(changelog: str) -> str:
    pending = entries(changelog, "Unreleased")
    if not re.search(r"^[-*] ", pending, re.MULTILINE):
        raise ValueError("there is nothing to release")
    latest = re.search(r"^## \[(\d+)\.(\d+)\.(\d+)\]", changelog, re.MULTILINE)
    if latest is None:
        return "0.1.0"
    major, minor, patch = map(int, latest.groups())
    headings = set(re.findall(r"^### (\w+)", pending, re.MULTILINE))
    if "Removed" in headings or "**Breaking:**" in pending:
        return f"{major + 1}.0.0"
    if headings & {"Added", "Changed", "Deprecated"}:
        return f"{major}.{minor + 1}.0"
    return f"{major}.{minor}.{patch + 1}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    parsers = {name: commands.add_parser(name) for name in ("next", "cut", "show")}
    for command in parsers.values():
        command.add_argument("changelog", type=Path)
    parsers["cut"].add_argument("--date", type=date.fromisoformat, required=True)
    parsers["show"].add_argument("version")
    args = parser.parse_args()

    changelog = args.changelog.read_text(encoding="utf-8")
    if args.command == "show":
        print(entries(changelog, args.version))
        return
    version = next_version(changelog)
    if args.command == "cut":
        headings = f"\n{UNRELEASED}\n\n## [{version}] - {args.date}"
        released = f"\n{changelog}".replace(f"\n{UNRELEASED}", headings, 1)[1:]
        args.changelog.write_text(released, encoding="utf-8")
    print(version)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"changelog_tool: {error}")
