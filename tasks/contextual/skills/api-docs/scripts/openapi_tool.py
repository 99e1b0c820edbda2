#!/usr/bin/env python3
"""Lint, render and compare OpenAPI 3.0 descriptions written in JSON."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Object = dict[str, Any]
METHODS = ("get", "put", "post", "patch", "delete", "head", "options", "trace")


def load(path: Path) -> Object:
    spec = json.loads(path.read_bytes())
    if not isinstance(spec, dict) or not {"info", "paths"} <= spec.keys():
        raise ValueError(f"{path} is not an OpenAPI description")
    return spec


def lookup(spec: Object, reference: str) -> Any:
    node: Any = spec
    for key in reference.removeprefix("#/").split("/"):
        if not isinstance(node, dict):
            return None
        node = node.get(key.replace("~1", "/").replace("~0", "~"))
    return node


def resolve(spec: Object, node: Object) -> Object:
    return (lookup(spec, node["$ref"]) or {}) if "$ref" in node else node


def references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node["$ref"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from references(child)


def operations(spec: Object) -> dict[str, Object]:
    """Operations by "METHOD /path", with the path's shared parameters merged in."""
    found = {}
    for path, item in spec["paths"].items():
        for method in METHODS:
            if method not in item:
                continue
            declared = item.get("parameters", []) + item[method].get("parameters", [])
            resolved = [resolve(spec, parameter) for parameter in declared]
            merged = {(p["in"], p["name"]): p for p in resolved if p}
            operation = {**item[method], "parameters": list(merged.values())}
            found[f"{method.upper()} {path}"] = operation
    return found


def public_operations(spec: Object) -> dict[str, Object]:
    return {k: v for k, v in operations(spec).items() if not v.get("x-internal")}


def schemas(spec: Object) -> Object:
    return dict(spec.get("components", {}).get("schemas", {}))


def required_parameters(operation: Object) -> set[tuple[str, str]]:
    return {(p["in"], p["name"]) for p in operation["parameters"] if p.get("required")}


def lint(spec: Object) -> Iterator[str]:
    seen = set()
    for route, operation in operations(spec).items():
        identifier = operation.get("operationId", "")
        if not re.fullmatch(r"[a-z][A-Za-z0-9]*", identifier):
            yield f"{route}: needs an operationId in lower camel case"
        elif identifier in seen:
            yield f"{route}: operationId {identifier} is already used"
        seen.add(identifier)
        if not operation.get("summary"):
            yield f"{route}: needs a summary"
        for name in re.findall(r"\{(.+?)\}", route):
            if ("path", name) not in required_parameters(operation):
                yield f"{route}: needs a required path parameter {name}"
        if not any(code.startswith("2") for code in operation.get("responses", {})):
            yield f"{route}: needs a successful response"
    for reference in sorted(set(references(spec))):
        if lookup(spec, reference) is None:
            yield f"{reference} leads nowhere"


def render(spec: Object) -> Iterator[str]:
    info = spec["info"]
    yield f"# {info['title']} {info['version']}"
    if info.get("description"):
        yield info["description"]
    for route, operation in public_operations(spec).items():
        yield f"## {route}"
        yield f"`{operation.get('operationId', '')}`: {operation.get('summary', '')}"
        if operation.get("deprecated"):
            notice = "**Deprecated.**"
            if "x-sunset" in operation:
                notice += f" Works until {operation['x-sunset']}."
            if "x-replaced-by" in operation:
                notice += f" Use `{operation['x-replaced-by']}` instead."
            yield notice
        if operation.get("description"):
            yield operation["description"]
        rows = [
            f"| `{p['name']}` | {p['in']} | {'yes' if p.get('required') else 'no'} |"
            for p in operation["parameters"]
        ]
        if rows:
            yield "\n".join(["| Parameter | In | Required |", "|---|---|---|", *rows])
        yield "\n".join(
            f"- {code}: {resolve(spec, response).get('description', '')}"
            for code, response in operation.get("responses", {}).items()
        )


def breaking_changes(old: Object, new: Object) -> Iterator[str]:
    remaining = public_operations(new)
    for route, operation in public_operations(old).items():
        if route not in remaining:
            yield f"{route}: removed"
            continue
        added = required_parameters(remaining[route]) - required_parameters(operation)
        for place, name in sorted(added):
            yield f"{route}: {place} parameter {name} is now required"
    for name, schema in schemas(old).items():
        kept = schemas(new).get(name, {}).get("properties", {})
        for field in schema.get("properties", {}):
            if field not in kept:
                yield f"{name}: property {field} removed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    parsers = {name: commands.add_parser(name) for name in ("lint", "render", "diff")}
    for command in parsers.values():
        command.add_argument("spec", type=Path)
    parsers["render"].add_argument("--out", type=Path, required=True)
    parsers["diff"].add_argument("new_spec", type=Path)
    args = parser.parse_args()

    spec = load(args.spec)
    if args.command == "render":
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text("\n\n".join(render(spec)) + "\n", encoding="utf-8")
        return 0
    if args.command == "diff":
        print("\n".join(breaking_changes(spec, load(args.new_spec))) or "none found")
        return 0
    problems = list(lint(spec))
    print("\n".join(problems) or "no problems")
    return 1 if problems else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError) as error:
        sys.exit(f"openapi_tool: {error}")
