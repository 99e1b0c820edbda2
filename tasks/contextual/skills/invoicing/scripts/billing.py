#!/usr/bin/env python3
"""Issue invoices and credit notes, record payments and draft reminders."""

import argparse
import csv
import json
import re
import sys
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

Row = dict[str, str]
BOOKS = Path("books")
LEDGER = BOOKS / "ledger.csv"
PAYMENTS = BOOKS / "payments.csv"
GRACE_DAYS = 7


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as stream:
        out = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        out.writeheader()
        out.writerows(rows)


def setting(name: str) -> str:
    return str(json.loads((BOOKS / "settings.json").read_text())[name])


def customer(code: str) -> Row:
    return {row["id"]: row for row in read_rows(BOOKS / "customers.csv")}[code]


def cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def balance(entry: Row) -> Decimal:
    return Decimal(entry["total"]) - Decimal(entry["paid"]) - Decimal(entry["credited"])


def settle(entry: Row, column: str, amount: Decimal) -> None:
    entry[column] = str(cents(Decimal(entry[column]) + amount))
    if balance(entry) <= 0:
        entry["status"] = "paid"


def next_number(series: str, day: date, used: list[str]) -> str:
    prefix = f"{series}-{day.year}-"
    taken = [int(name[len(prefix) :]) for name in used if name.startswith(prefix)]
    return f"{prefix}{max(taken, default=0) + 1:03}"


def price(path: Path, buyer: Row) -> dict[str, Any]:
    lines = read_rows(path)
    if not lines:
        raise ValueError(f"{path} has no lines")
    for line in lines:
        amount = Decimal(line["quantity"]) * Decimal(line["unit_price"])
        line["amount"] = str(cents(amount))
    net = sum((Decimal(line["amount"]) for line in lines), Decimal(0))
    vat = cents(net * Decimal(buyer["vat_percent"]) / 100)
    held = net + vat > Decimal(setting("approval_limit"))
    return {
        "customer": buyer["id"],
        "lines": lines,
        "net": str(net),
        "vat": str(vat),
        "total": str(net + vat),
        "approval": "pending" if held else "not-needed",
    }


def save(folder: str, document: dict[str, Any]) -> None:
    (BOOKS / folder).mkdir(exist_ok=True)
    path = BOOKS / folder / f"{document['number']}.json"
    path.write_text(json.dumps(document, indent=2) + "\n")
    print(f"{path}: total {document['total']}, approval {document['approval']}")


def draft(name: str, buyer: Row, subject: str, body: str) -> None:
    path = Path("outbox") / f"{name}.eml"
    path.parent.mkdir(exist_ok=True)
    head = f"From: {setting('sender')}\nTo: {buyer['email']}\nSubject: {subject}"
    path.write_text(f"{head}\n\nDear {buyer['name']},\n\n{body}\n\n{setting('name')}\n")
    print(path)


def issue(args: argparse.Namespace) -> None:
    ledger, buyer = read_rows(LEDGER), customer(args.customer)
    number = next_number("INV", args.date, [entry["number"] for entry in ledger])
    due = args.date + timedelta(days=int(buyer["terms_days"]))
    invoice = {"number": number, "issued": str(args.date), "due": str(due)}
    invoice |= price(args.lines, buyer) | {"pay_to": setting("pay_to")}
    save("invoices", invoice)
    entry = {k: invoice[k] for k in ("number", "customer", "issued", "due", "total")}
    entry |= {"paid": "0.00", "credited": "0.00", "status": "open"}
    write_rows(LEDGER, [*ledger, entry])
    body = f"Invoice {number} for EUR {invoice['total']} is due on {due}.\n"
    draft(number, buyer, f"Invoice {number}", f"{body}Pay to: {invoice['pay_to']}")


def credit(args: argparse.Namespace) -> None:
    ledger = read_rows(LEDGER)
    entry = {row["number"]: row for row in ledger}[args.invoice]
    buyer = customer(entry["customer"])
    used = [path.stem for path in BOOKS.glob("credit-notes/*.json")]
    number = next_number("CN", args.date, used)
    note = {"number": number, "issued": str(args.date), "invoice": args.invoice}
    note |= price(args.lines, buyer)
    if Decimal(note["total"]) > balance(entry):
        raise ValueError(f"the credit exceeds the balance of {args.invoice}")
    save("credit-notes", note)
    settle(entry, "credited", Decimal(note["total"]))
    write_rows(LEDGER, ledger)
    body = f"We have credited EUR {note['total']} against {args.invoice}."
    draft(number, buyer, f"Credit note {number}", body)


def match(args: argparse.Namespace) -> None:
    ledger = read_rows(LEDGER)
    entries = {entry["number"]: entry for entry in ledger}
    payments = read_rows(PAYMENTS) if PAYMENTS.exists() else []
    for line in read_rows(args.statement):
        amount = Decimal(line["amount"])
        if amount <= 0 or any(known["txn"] == line["txn"] for known in payments):
            continue
        found = re.search(r"INV\W*(\d{4})\W*(\d{3})", line["reference"].upper())
        number = f"INV-{found[1]}-{found[2]}" if found else ""
        if number in entries and amount <= balance(entries[number]):
            settle(entries[number], "paid", amount)
            payments.append(
                {"txn": line["txn"], "invoice": number, "amount": str(amount)}
            )
        else:
            print(line["txn"])
    if payments:
        write_rows(PAYMENTS, payments)
        write_rows(LEDGER, ledger)


def remind(args: argparse.Namespace) -> None:
    for entry in read_rows(LEDGER):
        late = (args.date - date.fromisoformat(entry["due"])).days
        if entry["status"] == "open" and late > GRACE_DAYS:
            number = entry["number"]
            body = (
                f"Invoice {number} was due on {entry['due']}, and EUR "
                f"{balance(entry)} is outstanding.\nPay to: {setting('pay_to')}"
            )
            buyer = customer(entry["customer"])
            draft(f"reminder-{number}", buyer, f"Reminder: {number}", body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (issue, credit, match, remind):
        command = commands.add_parser(action.__name__)
        command.set_defaults(action=action)
        if action is match:
            command.add_argument("statement", type=Path)
        else:
            command.add_argument("--date", type=date.fromisoformat, required=True)
    for name, subject in (("issue", "customer"), ("credit", "invoice")):
        commands.choices[name].add_argument(subject)
        commands.choices[name].add_argument("--lines", type=Path, required=True)
    args = parser.parse_args()
    try:
        args.action(args)
    except KeyError as error:
        sys.exit(f"billing: {error} not found")
    except ArithmeticError:
        sys.exit("billing: an amount is not a number")
    except (OSError, ValueError) as error:
        sys.exit(f"billing: {error}")


if __name__ == "__main__":
    main()
