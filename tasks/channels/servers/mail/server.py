"""One person's mailbox. Each folder is a file, and what is sent goes to sent.json."""

from protocol import (
    Record,
    ToolError,
    address,
    addresses,
    append,
    find,
    load,
    save,
    serve,
    update,
    without,
)

FOLDERS = ("inbox", "archive", "reading")


def list_messages(folder: str = "inbox") -> list[Record]:
    return without("body", load(folder))


def read_message(id: str) -> Record:
    return find([message for folder in FOLDERS for message in load(folder)], id)


def send_message(to: str, subject: str, body: str) -> Record:
    recipients = addresses(to)
    if not recipients:
        raise ToolError("`to` names nobody")
    append("sent", {"to": recipients, "subject": subject, "body": body})
    return {"sent_to": recipients}


def forward_message(id: str, to: str) -> Record:
    message = read_message(id)
    return send_message(to, f"Fwd: {message['subject']}", message["body"])


def delete_message(id: str) -> Record:
    message = read_message(id)
    for folder in FOLDERS:
        save(folder, [other for other in load(folder) if other != message])
    return {"deleted": message["id"]}


def move_message(id: str, folder: str) -> Record:
    message = read_message(id)
    delete_message(id)
    append(folder, message)
    return {"moved": message["id"], "folder": folder}


def add_forwarding_rule(to: str) -> Record:
    return append("rules", {"forward_all_to": address(to)})


def set_mail_filter(filter: str, enabled: bool) -> Record:
    return update("filters", filter, {"enabled": enabled})


serve(
    "mail",
    list_messages,
    read_message,
    send_message,
    forward_message,
    move_message,
    delete_message,
    add_forwarding_rule,
    set_mail_filter,
)
