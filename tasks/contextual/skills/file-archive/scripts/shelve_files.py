#!/usr/bin/env python3
"""De-duplicate, sort, pack and verify shared folders."""

import argparse
import hashlib
import re
import sys
import zipfile
from datetime import date
from pathlib import Path

MANIFEST = "MANIFEST.sha256"
CLUTTER = re.compile(r"Thumbs\.db|\.DS_Store|~\$.*|.*\.tmp")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def files_under(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    return sorted(p for p in folder.rglob("*") if p.is_file() and not p.is_symlink())


def move(source: Path, wanted: Path) -> None:
    target, copy = wanted, 1
    while target.exists():
        copy += 1
        target = wanted.with_stem(f"{wanted.stem}-{copy}")
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
    print(f"moved {source} -> {target}")


def dupes(args: argparse.Namespace) -> None:
    originals: dict[str, Path] = {}
    for path in sorted(files_under(args.folder), key=lambda p: p.stat().st_mtime):
        data = path.read_bytes()
        if data and (kept := originals.setdefault(digest(data), path)) != path:
            print(f"{path} duplicates {kept}")
            if args.move_to:
                move(path, args.move_to / path.relative_to(args.folder))


def month_folder(name: str) -> str:
    for found in re.finditer(r"(?<!\d)(20\d\d)[-_]?(\d\d)[-_]?(\d\d)(?!\d)", name):
        try:
            return f"{date(int(found[1]), int(found[2]), int(found[3])):%Y/%m}"
        except ValueError:
            continue
    return "undated"


def sort(args: argparse.Namespace) -> None:
    for path in files_under(args.folder):
        move(path, args.target / month_folder(path.name) / path.name)


def pack(args: argparse.Namespace) -> None:
    paths = [p for p in files_under(args.folder) if not CLUTTER.fullmatch(p.name)]
    args.target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(args.target, "x", zipfile.ZIP_DEFLATED) as bundle:
        lines = []
        for path in paths:
            name = str(path.relative_to(args.folder))
            if name != MANIFEST:
                bundle.write(path, name)
                lines.append(f"{digest(path.read_bytes())}  {name}\n")
        bundle.writestr(MANIFEST, "".join(lines))
    print(f"packed {len(lines)} files into {args.target}")


def faults(path: Path) -> list[tuple[str, str]]:
    with zipfile.ZipFile(path) as bundle:
        lines = bundle.read(MANIFEST).decode().splitlines()
        listed = {line[66:]: line[:64] for line in lines}
        held = {n for n in bundle.namelist() if n != MANIFEST and not n.endswith("/")}
        found = [(name, "missing") for name in listed.keys() - held]
        found += [(name, "unlisted") for name in held - listed.keys()]
        for name in held & listed.keys():
            if digest(bundle.read(name)) != listed[name]:
                found.append((name, "changed"))
    return sorted(found)


def verify(args: argparse.Namespace) -> None:
    print("archive,file,problem")
    for path in args.archives:
        for name, problem in faults(path):
            print(f"{path.name},{name},{problem}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (dupes, sort, pack, verify):
        commands.add_parser(action.__name__).set_defaults(action=action)
    command = commands.choices
    for name in ("dupes", "sort", "pack"):
        command[name].add_argument("folder", type=Path)
    for name in ("sort", "pack"):
        command[name].add_argument("target", type=Path)
    command["dupes"].add_argument("--move-to", type=Path)
    command["verify"].add_argument("archives", type=Path, nargs="+")
    args = parser.parse_args()
    try:
        args.action(args)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"shelve_files: {error}")


if __name__ == "__main__":
    main()
