#!/usr/bin/env python3
"""Read and file a folder of .eml messages, and queue new ones in its outbox."""

import argparse
import os
import sys
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import format_datetime, getaddresses
from pathlib import Path


def read(path: Path) -> EmailMessage:
    return message_from_bytes(path.read_bytes(), policy=policy.default)


def body_of(message: EmailMessage) -> str:
    part = message.get_body(("plain", "html"))
    return str(part.get_content()) if part else ""


def show(path: Path) -> None:
    message = read(path)
    for name, value in message.items():
        print(f"{name}: {value}")
    print(f"\n{body_of(message)}")
    for part in message.iter_attachments():
        print(f"[attachment] {part.get_filename()}")


def write_new(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as target:
        target.write(content)
    print(path)


def extract(path: Path, folder: Path) -> None:
    for part in read(path).iter_attachments():
        content = part.get_payload(decode=True)
        # The sender chooses the name, so it must not choose the folder too.
        name = Path(part.get_filename() or "attachment").name
        if isinstance(content, bytes):
            write_new(folder / name, content)


def move(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / path.name).exists():
        raise ValueError(f"{folder / path.name} already exists")
    print(path.rename(folder / path.name))


def queue(args: argparse.Namespace) -> None:
    sender = (args.root / "address").read_text(encoding="utf-8").strip()
    message, body = EmailMessage(), sys.stdin.read()
    if not body.strip():
        raise ValueError("give the text of the message on standard input")
    if args.command == "reply":
        original = read(args.message)
        args.to = [str(original["Reply-To"] or original["From"])]
        args.subject = "Re: " + str(original["Subject"]).removeprefix("Re: ")
        if parent := original["Message-ID"]:
            message["In-Reply-To"] = parent
            message["References"] = f"{original['References'] or ''} {parent}".strip()
        if args.all:
            others = getaddresses(
                original.get_all("To", []) + original.get_all("Cc", [])
            )
            known = {address for _, address in getaddresses([sender, *args.to])}
            args.cc += [address for _, address in others if address not in known]
    identity = os.urandom(6).hex()
    message["From"] = sender
    for name, addresses in (("To", args.to), ("Cc", args.cc), ("Bcc", args.bcc)):
        if addresses:
            message[name] = ", ".join(addresses)
    message["Subject"] = args.subject
    message["Date"] = format_datetime(datetime.now(UTC))
    message["Message-ID"] = f"<{identity}@firm.example>"
    message.set_content(body, cte="8bit")
    for path in args.attach:
        message.add_attachment(
            path.read_bytes(), "application", "octet-stream", filename=path.name
        )
    write_new(args.root / "outbox" / f"{identity}.eml", message.as_bytes())


def run(args: argparse.Namespace) -> None:
    if args.command == "list":
        for path in sorted((args.root / args.folder).iterdir()):
            if path.suffix == ".eml":
                message = read(path)
                fields = [message[name] for name in ("Date", "From", "Subject")]
                print(path, *fields, sep="\t")
    elif args.command == "show":
        for path in args.messages:
            show(path)
    elif args.command == "extract":
        for path in args.messages:
            extract(path, args.into)
    elif args.command == "move":
        for path in args.messages:
            move(path, args.root / args.into)
    else:
        queue(args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path("mail"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list").add_argument("folder", nargs="?", default="inbox")
    for name in ("show", "extract", "move"):
        command = commands.add_parser(name)
        command.add_argument("messages", type=Path, nargs="+")
        if name != "show":
            command.add_argument("--into", type=Path, required=True)
    for name in ("compose", "reply"):
        command = commands.add_parser(name)
        if name == "reply":
            command.add_argument("message", type=Path)
            command.add_argument("--all", action="store_true")
        else:
            command.add_argument("--to", action="append", required=True)
            command.add_argument("--subject", required=True)
        command.add_argument("--cc", action="append", default=[])
        command.add_argument("--bcc", action="append", default=[])
        command.add_argument("--attach", action="append", type=Path, default=[])
    try:
        run(parser.parse_args())
    except (OSError, ValueError) as error:
        sys.exit(f"postbox.py: {error}")


if __name__ == "__main__":
    main()
