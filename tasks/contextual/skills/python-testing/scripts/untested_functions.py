#!/usr/bin/env python3
"""List a module's public functions that its test file never mentions."""

import argparse
import ast
import sys
from pathlib import Path


def names_used(tests: Path) -> set[str]:
    if not tests.exists():
        return set()
    names = set()
    for node in ast.walk(ast.parse(tests.read_bytes(), tests)):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    module: Path = parser.parse_args().module
    used = names_used(module.with_name(f"test_{module.name}"))
    for node in ast.parse(module.read_bytes(), module).body:
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        if not node.name.startswith("_") and node.name not in used:
            print(f"{module}:{node.lineno}: {node.name}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, SyntaxError) as error:
        sys.exit(f"untested_functions: {error}")
