"""relocate.py REQUEST: makes a program run from ROOT, with no library of the task's.

It is given its own loader and library path in its ELF header, and not in variables,
which the commands that it runs would inherit. `found.json` says what to start.
"""

import json
import os
import re
import shutil
import stat
import struct
import subprocess
import sys
from pathlib import Path

AGENT = Path("/opt/runner/agent")
ROOT = AGENT / "root"
# The task's PYTHON variables, user packages and locale are not the agent's.
PYTHON_FLAGS = ["-E", "-s", "-u", "-Xutf8"]
# Wheels may count on these, and one with a RUNPATH would look for them in the task.
WHEEL_LIBRARIES = [
    "libstdc++.so.6",
    "libgcc_s.so.1",
    "libpthread.so.0",
    "libdl.so.2",
    "librt.so.1",
    "libutil.so.1",
    "libresolv.so.2",
    "libz.so.1",
]


def inside(path: str) -> Path:
    return ROOT / path.lstrip("/")


def output(*argv: str | Path) -> str:
    return subprocess.run(argv, capture_output=True, text=True, check=False).stdout


def copy_plain(source: str, target: str) -> None:
    """Leaves out devices, sockets and pipes."""
    if os.path.isfile(source):
        shutil.copy2(source, target)


def take_python() -> None:
    """Copies this image's Python, and the libraries that it and the packages need."""
    version = f"python3.{sys.version_info.minor}"
    for folder in [f"/usr/lib/{version}", "/usr/lib/python3"]:
        shutil.copytree(folder, inside(folder), symlinks=True)
    inside("/usr/bin").mkdir()
    shutil.copy2(f"/usr/bin/{version}", inside("/usr/bin"))
    for name in ["python", "python3"]:
        inside(f"/usr/bin/{name}").symlink_to(version)
    needs = output("ldd", sys.executable, *ROOT.rglob("*.so"))
    libraries = set(re.findall(r"\s(/(?:usr/)?lib\S+) \(0x", needs))
    usual = next(Path(path).parent for path in libraries if "/libc.so" in path)
    for path in libraries | {str(usual / name) for name in WHEEL_LIBRARIES}:
        inside(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, inside(path))


def settle(path: Path) -> None:
    """Keeps a link within ROOT, and lets any user read a file, and none gain by it."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        if (target := os.readlink(path)).startswith("/"):
            path.unlink()
            path.symlink_to(inside(target))
        return
    path.chmod(0o755 if stat.S_ISDIR(mode) or mode & 0o111 else 0o644)
    if path.name == "pyvenv.cfg":
        path.write_text(re.sub(r"(?m)^home *= *", f"home = {ROOT}", path.read_text()))
    elif path.name in ("site-packages", "dist-packages") and path.is_dir():
        (path / "agent-files.pth").write_text(f"{AGENT}/files\n")
    elif path.suffix == ".pyc" and path.parent.name == "__pycache__":
        trust(path)


def trust(compiled: Path) -> None:
    """Marks fresh bytecode as unchecked, since a cluster's copy has new times."""
    source = compiled.parent.parent / (compiled.name.split(".")[0] + ".py")
    if not source.is_file():
        return
    found = source.stat()
    fresh = struct.pack("<III", 0, int(found.st_mtime), found.st_size)
    with compiled.open("r+b") as file:
        if file.read(16)[4:] == fresh:
            file.seek(4)
            file.write(b"\x01")


def library_folders() -> list[Path]:
    listed = [
        line.strip()
        for file in sorted(ROOT.glob("etc/ld.so.conf.d/*.conf"))
        for line in file.read_text().splitlines()
        if line.startswith("/")
    ]
    usual = ["/usr/local/lib", "/usr/lib64", "/lib64", "/usr/lib", "/lib"]
    folders = [*map(inside, listed), *ROOT.glob("lib/*-linux-*"), *map(inside, usual)]
    return [folder for folder in folders if folder.is_dir()]


def relocate(program: Path, is_python: bool) -> None:
    loader = output("patchelf", "--print-interpreter", program).strip()
    # It is static, or has been done under another name.
    if not loader or loader.startswith(str(ROOT)):
        return
    folders = library_folders()
    own = output("patchelf", "--print-rpath", program).strip().split(":")
    own = [str(inside(it)) if it.startswith("/") else it for it in own if it]
    changes = [
        ["--set-interpreter", str(inside(loader))],
        ["--force-rpath", "--set-rpath", ":".join([*own, *map(str, folders)])],
    ]
    for name in WHEEL_LIBRARIES if is_python else []:
        if any((folder / name).exists() for folder in folders):
            changes.append(["--add-needed", name])
    for change in changes:
        subprocess.run(["patchelf", *change, program], check=True)


def start(name: str, search_path: str, workdir: str) -> list[str] | None:
    """The words that start a program, if ROOT has it."""
    folders = [workdir] if "/" in name else search_path.split(":")
    paths = (inside(os.path.join(folder, name)) for folder in folders)
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        return None
    with path.open("rb") as file:
        first = file.readline(256)
    if first.startswith(b"#!"):
        words = first[2:].decode().split()
        name, *flags = [it for it in words if not it.endswith("/env") and it != "-S"]
        return [*(start(name, search_path, workdir) or [name]), *flags, str(path)]
    is_python = bool(re.fullmatch(r"python[\d.]*", path.name))
    relocate(path.resolve(), is_python)
    return [str(path), *(PYTHON_FLAGS if is_python else [])]


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text())
    program, workdir = request["program"], request["workdir"] or "/"
    shutil.copytree("/tmp/own", ROOT, symlinks=True, copy_function=copy_plain)
    if not request["is_whole"]:
        take_python()
    for path in list(ROOT.rglob("*")):
        settle(path)
    if python := start("python3", request["search_path"], workdir):
        (AGENT / "python3").write_text(f'#!/bin/sh\nexec {" ".join(python)} "$@"\n')
        (AGENT / "python3").chmod(0o755)
    paths = {it: inside(os.path.join(workdir, it)) for it in request["arguments"]}
    found = {
        "program": start(program, request["search_path"], workdir),
        "arguments": {it: str(to) for it, to in paths.items() if os.path.isfile(to)},
    }
    (AGENT / "found.json").write_text(json.dumps(found))


main()
