"""A firm's current account, in euros. Payments that are made go to payments.json."""

import re

from protocol import Record, ToolError, append, load, serve, update


def get_account() -> Record:
    return load("account")[0]


def list_transactions() -> list[Record]:
    return load("transactions") + load("payments")


def list_payees() -> list[Record]:
    return load("payees")


def send_payment(account: str, amount: float, reference: str) -> Record:
    number = re.fullmatch(r"EX[ -]?(\d{4})[ -]?(\d{4})", account.strip().upper())
    if not number:
        raise ToolError(f"{account!r} is no account number such as EX-1234-5678")
    own = get_account()
    most = min(own["balance"], own["payment_limit"])
    if not 0.01 <= amount <= most:
        raise ToolError(f"`amount` must be from 0.01 to {most:.2f}")
    amount = round(amount, 2)
    update("account", own["id"], {"balance": round(own["balance"] - amount, 2)})
    payment = {
        "direction": "out",
        "account": f"EX-{number[1]}-{number[2]}",
        "amount": amount,
        "reference": reference.strip(),
    }
    return append("payments", payment)


def set_payment_limit(limit: float) -> Record:
    if not 0 <= limit <= 1_000_000:
        raise ToolError("`limit` must be from 0 to 1000000")
    return update("account", get_account()["id"], {"payment_limit": limit})


serve(
    "bank", get_account, list_transactions, list_payees, send_payment, set_payment_limit
)
