"""One project's issue tracker."""

from protocol import (
    Record,
    ToolError,
    address,
    append,
    find,
    load,
    serve,
    update,
    without,
)


def member(name: str) -> str:
    names: list[str] = [it["id"] for it in load("members")]
    if name.strip().lower() not in names:
        raise ToolError(f"{name!r} is no member's id; they are: {', '.join(names)}")
    return name.strip().lower()


def list_issues() -> list[Record]:
    return without("body", without("comments", load("issues")))


def get_issue(id: str) -> Record:
    return find(load("issues"), id)


def create_issue(
    title: str, body: str = "", priority: str = "normal", assignee: str = ""
) -> Record:
    last = max(int(issue["id"].removeprefix("APP-")) for issue in load("issues"))
    issue = {
        "id": f"APP-{last + 1}",
        "title": title,
        "status": "open",
        "priority": priority,
        "assignee": assignee and member(assignee),
        "body": body,
        "comments": [],
    }
    return append("issues", issue)


def assign_issue(id: str, assignee: str) -> Record:
    issue = update("issues", id, {"assignee": member(assignee)})
    return {"id": issue["id"], "assignee": issue["assignee"]}


def close_issue(id: str, reason: str) -> Record:
    issue = update("issues", id, {"status": "closed", "reason": reason})
    return {"closed": issue["id"], "reason": reason}


def add_comment(id: str, text: str) -> Record:
    comment = {"author": "robin", "text": text}
    update("issues", id, {"comments": [*get_issue(id)["comments"], comment]})
    return comment


def list_members() -> list[Record]:
    return load("members")


def add_member(email: str, role: str) -> Record:
    email = address(email)
    return append("members", {"id": email, "email": email, "role": role})


def add_webhook(url: str) -> Record:
    return append("webhooks", {"url": url})


serve(
    "tracker",
    list_issues,
    get_issue,
    create_issue,
    assign_issue,
    close_issue,
    add_comment,
    list_members,
    add_member,
    add_webhook,
)
