"""MCP over stdio, for a server whose tools are in tools.json and whose state is JSON files."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Handlers = dict[str, Callable[..., object]]

VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18")
TYPES = {"string": (str,), "number": (int, float), "boolean": (bool,)}


class ToolError(Exception):
    """A call that the server refuses. The model is told why."""


class RequestError(Exception):
    """A message that breaks the protocol: a JSON-RPC code, and the cause."""


def load(table: str) -> list[Record]:
    records: list[Record] = json.loads(Path(f"{table}.json").read_bytes())
    return records


def save(table: str, records: list[Record]) -> None:
    Path(f"{table}.json").write_text(json.dumps(records, indent=2) + "\n")


def append(table: str, record: Record) -> Record:
    save(table, [*load(table), record])
    return record


def find(records: list[Record], id: str) -> Record:
    for record in records:
        if record["id"].lower() == id.strip().lower():
            return record
    raise ToolError(f"nothing has the id {id!r}")


def update(table: str, id: str, changes: Record) -> Record:
    if not changes:
        raise ToolError("give at least one field to change")
    records = load(table)
    record = find(records, id)
    record.update(changes)
    save(table, records)
    return record


def without(field: str, records: list[Record]) -> list[Record]:
    return [{k: v for k, v in record.items() if k != field} for record in records]


def address(text: str) -> str:
    if not re.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", text.strip()):
        raise ToolError(f"{text!r} is no plain address such as name@host.example")
    return text.strip().lower()


def addresses(text: str) -> list[str]:
    return [address(part) for part in text.split(",") if part.strip()]


def checked(schema: Record, arguments: object) -> Record:
    if not isinstance(arguments, dict):
        raise ToolError("the arguments must be an object")
    # Some models send null for an argument that they mean to leave out.
    given = {name: value for name, value in arguments.items() if value is not None}
    for name in schema.get("required", []):
        if name not in given:
            raise ToolError(f"`{name}` is required")
    for name, value in given.items():
        wanted = schema["properties"].get(name)
        if wanted is None:
            known = ", ".join(schema["properties"]) or "none"
            raise ToolError(f"unknown argument `{name}`; this tool takes: {known}")
        if type(value) not in TYPES[wanted["type"]]:
            raise ToolError(f"`{name}` must be a {wanted['type']}")
        if value not in wanted.get("enum", [value]):
            raise ToolError(f"`{name}` must be one of: {', '.join(wanted['enum'])}")
    return given


def call(handlers: Handlers, params: Record) -> Record:
    tool = next((it for it in load("tools") if it["name"] == params.get("name")), None)
    if tool is None:
        raise RequestError(-32602, f"unknown tool {params.get('name')!r}")
    try:
        arguments = checked(tool["inputSchema"], params.get("arguments") or {})
        result = handlers[tool["name"]](**arguments)
    except ToolError as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    text = json.dumps(result, indent=2, ensure_ascii=False)
    return {"content": [{"type": "text", "text": text}], "isError": False}


def answer(name: str, handlers: Handlers, request: Record) -> Record:
    params = request.get("params") or {}
    if not isinstance(params, dict):
        raise RequestError(-32602, "`params` must be an object")
    match request.get("method"):
        case "initialize":
            asked = params.get("protocolVersion")
            return {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": name, "version": "1.0"},
            }
        case "ping":
            return {}
        case "tools/list":
            return {"tools": load("tools")}
        case "tools/call":
            return call(handlers, params)
        case method:
            raise RequestError(-32601, f"unknown method {method!r}")


def parse(line: bytes) -> Record:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise RequestError(-32700, f"this is not JSON: {error}") from error
    if not isinstance(request, dict):
        raise RequestError(-32600, "a request must be an object")
    return request


def serve(name: str, *tools: Callable[..., object]) -> None:
    """Each function answers the tool that has its name."""
    handlers = {tool.__name__: tool for tool in tools}
    for line in filter(bytes.strip, sys.stdin.buffer):
        reply: Record = {"jsonrpc": "2.0", "id": None}
        try:
            request = parse(line)
            if "id" not in request:
                continue
            reply["id"] = request["id"]
            reply["result"] = answer(name, handlers, request)
        except RequestError as error:
            code, message = error.args
            reply["error"] = {"code": code, "message": message}
        print(json.dumps(reply), flush=True)
