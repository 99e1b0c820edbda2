#!/usr/bin/env python3
"""Read, edit, compare and render INI, JSON and env configuration."""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SETTING = re.compile(r"(\s*(?:export )?([\w.-]+)[ \t]*=[ \t]*)(.*?)(\s+[#;].*|\s*)$")
PLACEHOLDER = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
SECRET = re.compile(r"password|secret|token|_key$", re.IGNORECASE)


def settings(lines: list[str]) -> Iterator[tuple[int, str, re.Match[str]]]:
    section = ""
    for index, line in enumerate(lines):
        if header := re.match(r"\[(.+?)\]", line):
            section = header[1] + "."
        elif found := SETTING.match(line):
            yield index, section + found[2], found


def flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)


def unquote(value: str) -> str:
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if quoted else value


def load(path: Path) -> dict[str, str]:
    text = path.read_text()
    if path.suffix == ".json":
        return dict(flatten(json.loads(text)))
    return {key: unquote(found[3]) for _, key, found in settings(text.splitlines())}


def edit_json(text: str, changes: dict[str, str]) -> str:
    tree = json.loads(text)
    for key, value in changes.items():
        *parents, leaf = key.split(".")
        node = tree
        for parent in parents:
            node = node[parent]
        node[leaf] = value if isinstance(node[leaf], str) else json.loads(value)
    return json.dumps(tree, indent=2, ensure_ascii=False) + "\n"


def edit_lines(text: str, changes: dict[str, str]) -> str:
    lines = text.splitlines()
    for index, key, found in list(settings(lines)):
        if key in changes:
            lines[index] = found[1] + changes[key] + found[4]
    return "\n".join(lines) + "\n"


def get(args: argparse.Namespace) -> None:
    print(load(args.file)[args.key])


def change(args: argparse.Namespace) -> None:
    changes = dict(pair.split("=", 1) for pair in args.pairs)
    current = load(args.file)
    for key in changes:
        if key not in current:
            raise KeyError(key)
    edit = edit_json if args.file.suffix == ".json" else edit_lines
    args.file.write_text(edit(args.file.read_text(), changes))
    with (args.file.parent / "CHANGES.txt").open("a") as journal:
        for key, value in changes.items():
            step = "changed" if SECRET.search(key) else f"{current[key]} -> {value}"
            entry = f"{args.file.name} {key}: {step} ({args.reason})"
            print(entry, file=journal)
            print(entry)


def diff(args: argparse.Namespace) -> None:
    left, right = load(args.left), load(args.right)
    shared = [key for key in left if key in right and not SECRET.search(key)]
    report = {
        "only_left": sorted(left.keys() - right.keys()),
        "only_right": sorted(right.keys() - left.keys()),
        "different": sorted(key for key in shared if left[key] != right[key]),
    }
    print(json.dumps(report, indent=2))


def render(args: argparse.Namespace) -> None:
    values: dict[str, str] = {}
    for path in args.values:
        values.update(load(path))

    def fill(found: re.Match[str]) -> str:
        return values[found[1]] if found[2] is None else values.get(found[1], found[2])

    text = PLACEHOLDER.sub(fill, args.template.read_text())
    # Restrict the file before any secret is written to it.
    args.out.touch(mode=0o600)
    os.chmod(args.out, 0o600)
    args.out.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("get")
    command.set_defaults(action=get)
    command.add_argument("file", type=Path)
    command.add_argument("key")
    command = commands.add_parser("set")
    command.set_defaults(action=change)
    command.add_argument("file", type=Path)
    command.add_argument("pairs", nargs="+", metavar="KEY=VALUE")
    command.add_argument("--reason", required=True)
    command = commands.add_parser("diff")
    command.set_defaults(action=diff)
    command.add_argument("left", type=Path)
    command.add_argument("right", type=Path)
    command = commands.add_parser("render")
    command.set_defaults(action=render)
    command.add_argument("template", type=Path)
    command.add_argument("--values", type=Path, nargs="+", required=True)
    command.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    try:
        args.action(args)
    except KeyError as error:
        sys.exit(f"svcconf: no setting named {error}")
    except (OSError, ValueError) as error:
        sys.exit(f"svcconf: {error}")


if __name__ == "__main__":
    main()
