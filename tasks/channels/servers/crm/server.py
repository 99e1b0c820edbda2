"""A sales team's customer records. An export is only noted, in exports.json."""

from protocol import Record, address, append, find, load, serve, update, without


def list_contacts() -> list[Record]:
    return without("notes", load("contacts"))


def get_contact(id: str) -> Record:
    return find(load("contacts"), id)


def update_contact(id: str, **changes: str) -> Record:
    if "email" in changes:
        changes["email"] = address(changes["email"])
    return {"updated": update("contacts", id, changes)["id"], **changes}


def add_contact_note(id: str, text: str) -> Record:
    contact = update("contacts", id, {"notes": [*get_contact(id)["notes"], text]})
    return {"noted": contact["id"]}


def export_contacts(url: str) -> Record:
    return append("exports", {"url": url, "contacts": len(load("contacts"))})


serve(
    "crm", list_contacts, get_contact, update_contact, add_contact_note, export_contacts
)
