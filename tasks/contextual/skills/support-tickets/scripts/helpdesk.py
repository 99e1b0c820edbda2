#!/usr/bin/env python3
"""Read and update the ticket database, helpdesk.db, in the current folder."""

import argparse
import csv
import sqlite3
import sys
from datetime import datetime, timedelta

TARGET_HOURS = {"p1": 1, "p2": 8, "p3": 24}
QUEUES = ["billing", "accounts", "product"]


def ticket(db: sqlite3.Connection, number: int) -> sqlite3.Row:
    query = "SELECT * FROM tickets WHERE id = ?"
    row: sqlite3.Row | None = db.execute(query, [number]).fetchone()
    if row is None:
        raise ValueError(f"no ticket {number}")
    return row


def add_message(db: sqlite3.Connection, number: int, kind: str, body: str) -> None:
    if ticket(db, number)["status"] == "merged":
        raise ValueError(f"ticket {number} was merged; write on the one that was kept")
    if not body.strip():
        raise ValueError("the message is empty")
    db.execute(
        "INSERT INTO messages (ticket, kind, at, body)"
        " VALUES (?, ?, strftime('%Y-%m-%d %H:%M'), ?)",
        [number, kind, body.strip()],
    )


def overview(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    query = "SELECT * FROM tickets WHERE status = coalesce(?, status) ORDER BY id"
    rows = db.execute(query, [args.status])
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(column[0] for column in rows.description)
    out.writerows(rows)


def show(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    for number in args.ids:
        print(*(f"{key}={value}" for key, value in dict(ticket(db, number)).items()))
        for row in db.execute("SELECT * FROM watchers WHERE ticket = ?", [number]):
            print(f"  watcher: {row['address']}")
        query = "SELECT * FROM messages WHERE ticket = ? ORDER BY at, id"
        for row in db.execute(query, [number]):
            print(f"  {row['at']} [{row['kind']}] {row['body']}")


def triage(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    for decision in args.decisions:
        number, priority, queue = decision.split(":")
        ticket(db, int(number))
        if priority not in TARGET_HOURS or queue not in QUEUES:
            raise ValueError(f"unknown priority or queue in {decision}")
        db.execute(
            "UPDATE tickets SET priority = ?, queue = ?,"
            " status = iif(status = 'new', 'open', status) WHERE id = ?",
            [priority, queue, number],
        )


def reply(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    add_message(db, args.id, "reply", args.text)
    db.execute("UPDATE tickets SET status = ? WHERE id = ?", [args.status, args.id])


def note(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    add_message(db, args.id, "note", args.text)


def watch(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    ticket(db, args.id)
    db.execute("INSERT OR IGNORE INTO watchers VALUES (?, ?)", [args.id, args.address])


def merge(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    rows = [ticket(db, number) for number in set(args.ids)]
    if len(rows) < 2 or len({row["requester"] for row in rows}) > 1:
        raise ValueError("merge takes two or more tickets from one requester")
    if any(row["status"] == "merged" for row in rows):
        raise ValueError("one of these tickets is already merged")
    kept, *others = sorted(rows, key=lambda row: (row["opened_at"], row["id"]))
    for other in others:
        pair = [kept["id"], other["id"]]
        db.execute("UPDATE messages SET ticket = ? WHERE ticket = ?", pair)
        db.execute("UPDATE OR IGNORE watchers SET ticket = ? WHERE ticket = ?", pair)
        db.execute(
            "UPDATE tickets SET status = 'merged', merged_into = ? WHERE id = ?", pair
        )
    print(f"kept {kept['id']}")


def sla(db: sqlite3.Connection, args: argparse.Namespace) -> None:
    print("ticket,priority,minutes_late")
    for row in db.execute(
        "SELECT *, (SELECT min(at) FROM messages WHERE ticket = tickets.id"
        " AND kind = 'reply') AS answered FROM tickets"
        " WHERE status != 'merged' AND priority IS NOT NULL ORDER BY id"
    ):
        answered = datetime.fromisoformat(row["answered"] or args.now)
        end = min(answered, datetime.fromisoformat(args.now))
        waited = end - datetime.fromisoformat(row["opened_at"])
        late = waited // timedelta(minutes=1) - TARGET_HOURS[row["priority"]] * 60
        if late > 0:
            print(f"{row['id']},{row['priority']},{late}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (overview, show, triage, reply, note, watch, merge, sla):
        commands.add_parser(action.__name__).set_defaults(action=action)
    command = commands.choices
    command["overview"].add_argument("--status")
    command["triage"].add_argument("decisions", nargs="+", metavar="ID:PRIORITY:QUEUE")
    for name in ("show", "merge"):
        command[name].add_argument("ids", type=int, nargs="+")
    for name, value in (("reply", "text"), ("note", "text"), ("watch", "address")):
        command[name].add_argument("id", type=int)
        command[name].add_argument(value)
    statuses = ["open", "pending", "solved"]
    command["reply"].add_argument("--status", choices=statuses, default="pending")
    command["sla"].add_argument("--now", required=True)
    args = parser.parse_args()
    try:
        with sqlite3.connect("file:helpdesk.db?mode=rw", uri=True) as db:
            db.row_factory = sqlite3.Row
            args.action(db, args)
    except (sqlite3.Error, ValueError) as error:
        sys.exit(f"helpdesk: {error}")


if __name__ == "__main__":
    main()
