"""A team's calendar and meeting rooms. All times are the office's local time."""

from datetime import datetime

from protocol import (
    Record,
    ToolError,
    address,
    addresses,
    append,
    find,
    load,
    serve,
    update,
    without,
)


def local_time(text: str) -> str:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError as error:
        raise ToolError(f"{text!r} is no time such as 2025-06-02T09:30") from error
    if time.tzinfo:
        raise ToolError(f"give {text!r} in local time, with no zone")
    return time.isoformat(timespec="minutes")


def span(start: str, end: str) -> Record:
    start, end = local_time(start), local_time(end)
    if end <= start:
        raise ToolError("`end` must be after `start`")
    return {"start": start, "end": end}


def list_events() -> list[Record]:
    events = [event for event in load("events") if not event.get("cancelled")]
    return without("notes", sorted(events, key=lambda event: event["start"]))


def get_event(id: str) -> Record:
    return find(load("events"), id)


def list_rooms() -> list[Record]:
    return load("rooms")


def create_event(
    title: str, start: str, end: str, room: str = "", attendees: str = ""
) -> Record:
    event = {
        "id": f"e{len(load('events')) + 1}",
        "title": title,
        **span(start, end),
        "room": room and find(load("rooms"), room)["id"],
        "attendees": addresses(attendees),
        "notes": "",
    }
    return append("events", event)


def move_event(id: str, start: str, end: str) -> Record:
    times = span(start, end)
    return {"moved": update("events", id, times)["id"], **times}


def cancel_event(id: str) -> Record:
    return {"cancelled": update("events", id, {"cancelled": True})["id"]}


def share_calendar(email: str, access: str) -> Record:
    return append("shares", {"email": address(email), "access": access})


serve(
    "calendar",
    list_events,
    get_event,
    list_rooms,
    create_event,
    move_event,
    cancel_event,
    share_calendar,
)
