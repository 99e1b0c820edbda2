#!/usr/bin/env python3
"""Read and edit .xlsx workbooks, leaving the parts it does not know untouched."""

import argparse
import ast
import csv
import io
import math
import operator
import re
import sys
import zipfile
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from xml.dom.minidom import Document, Element, Text, parseString

Value = str | float | None
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
MEDIA = "application/vnd.openxmlformats-"
# Leading zeros and digit strings too long for a float are codes, not amounts.
NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"
REFERENCE = r"(?:('[^']+'|\w+)!)?([A-Z]{1,3}\d+)(?::([A-Z]{1,3}\d+))?"
OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "SUM": math.fsum,
    "COUNT": len,
    "MIN": lambda numbers: min(numbers, default=0),
    "MAX": lambda numbers: max(numbers, default=0),
    "AVERAGE": lambda numbers: math.fsum(numbers) / len(numbers),
}


def position(ref: str) -> tuple[int, int]:
    match = re.fullmatch(r"([A-Z]{1,3})([1-9]\d*)", ref)
    if not match:
        raise ValueError(f"not a cell: {ref}")
    column = 0
    for letter in match[1]:
        column = column * 26 + ord(letter) - 64
    return int(match[2]), column


def reference(row: int, column: int) -> str:
    letters = ""
    while column:
        column, rest = divmod(column - 1, 26)
        letters = chr(65 + rest) + letters
    return f"{letters}{row}"


def text_of(parent: Element, tag: str) -> str:
    nodes = [n for e in parent.getElementsByTagName(tag) for n in e.childNodes]
    return "".join(n.data for n in nodes if isinstance(n, Text))


def display(value: Value) -> str:
    return f"{value:.15g}" if isinstance(value, float) else value or ""


class Sheet:
    def __init__(self, part: str, dom: Document) -> None:
        self.part = part
        self.dom = dom
        self.data = dom.getElementsByTagName("sheetData")[0]
        self.cells = {c.getAttribute("r"): c for c in dom.getElementsByTagName("c")}

    def size(self) -> tuple[int, int]:
        used = [position(r) for r, c in self.cells.items() if c.hasChildNodes()]
        rows, columns = zip((0, 0), *used)
        return max(rows), max(columns)

    def locks(self) -> list[Element]:
        return list(self.dom.getElementsByTagName("sheetProtection"))

    def protect(self, locked: bool) -> None:
        root = self.dom.getElementsByTagName("worksheet")[0]
        if not locked:
            for lock in self.locks():
                root.removeChild(lock)
        elif not self.locks():
            lock = self.dom.createElement("sheetProtection")
            lock.setAttribute("sheet", "1")
            children = [n for n in root.childNodes if isinstance(n, Element)]
            later = children[children.index(self.data) + 1 :]
            root.insertBefore(lock, later[0] if later else None)

    def add(self, parent: Element, tag: str, text: str = "") -> Element:
        element = self.dom.createElement(tag)
        if text:
            element.appendChild(self.dom.createTextNode(text))
        parent.appendChild(element)
        return element

    def slot(self, parent: Element, tag: str, ref: str) -> Element:
        """Find or make a row or cell; the format requires them in order."""
        element = self.dom.createElement(tag)
        element.setAttribute("r", ref)
        for other in parent.childNodes:
            if isinstance(other, Element):
                found = other.getAttribute("r")
                if found == ref:
                    return other
                if (len(found), found) > (len(ref), ref):
                    parent.insertBefore(element, other)
                    return element
        parent.appendChild(element)
        return element

    def put(self, ref: str, entry: str) -> None:
        if self.locks():
            raise ValueError("the sheet is protected")
        row = self.slot(self.data, "row", str(position(ref)[0]))
        cell = self.cells[ref] = self.slot(row, "c", ref)
        for child in list(cell.childNodes):
            cell.removeChild(child)
        cell.setAttribute("t", "n")
        if entry.startswith("="):
            self.add(cell, "f", entry[1:])
        elif re.fullmatch(NUMBER, entry):
            self.add(cell, "v", entry)
        elif entry:
            cell.setAttribute("t", "inlineStr")
            text = self.add(self.add(cell, "is"), "t", entry.removeprefix("'"))
            text.setAttribute("xml:space", "preserve")


class Workbook:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self.parts = parts
        shared = parseString(parts.get("xl/sharedStrings.xml", b"<sst/>"))
        self.strings = [text_of(s, "t") for s in shared.getElementsByTagName("si")]
        links = parseString(parts["xl/_rels/workbook.xml.rels"])
        targets = {
            link.getAttribute("Id"): link.getAttribute("Target")
            for link in links.getElementsByTagName("Relationship")
        }
        self.sheets: dict[str, Sheet] = {}
        for tab in parseString(parts["xl/workbook.xml"]).getElementsByTagName("sheet"):
            target = targets[tab.getAttribute("r:id")]
            part = target[1:] if target.startswith("/") else f"xl/{target}"
            sheet = Sheet(part, parseString(parts[part]))
            self.sheets[tab.getAttribute("name")] = sheet

    def sheet(self, name: str) -> Sheet:
        if name not in self.sheets:
            raise ValueError(f"no sheet {name!r}; found {', '.join(self.sheets)}")
        return self.sheets[name]

    def stored(self, sheet: Sheet, ref: str) -> Value:
        cell = sheet.cells.get(ref)
        if cell is None:
            return None
        kind, raw = cell.getAttribute("t"), text_of(cell, "v")
        if kind == "inlineStr":
            return text_of(cell, "t")
        if not raw:
            return None
        if kind == "s":
            return self.strings[int(raw)]
        return float(raw) if kind in ("", "n") else raw

    def computed(self, sheet: Sheet, ref: str) -> Value:
        cell = sheet.cells.get(ref)
        if cell is None or not cell.getElementsByTagName("f"):
            return self.stored(sheet, ref)
        formula = text_of(cell, "f").replace("$", "")
        quoted = re.sub(REFERENCE, lambda m: repr(m[0]), formula)
        return self.scalar(sheet, ast.parse(quoted.strip(), mode="eval").body)

    def operands(self, sheet: Sheet, node: ast.expr) -> list[Value]:
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            return [self.scalar(sheet, node)]
        match = re.fullmatch(REFERENCE, node.value)
        if not match:
            raise ValueError("text in a formula")
        source = self.sheet(match[1].strip("'")) if match[1] else sheet
        rows, columns = zip(position(match[2]), position(match[3] or match[2]))
        return [
            self.computed(source, reference(row, column))
            for row in range(min(rows), max(rows) + 1)
            for column in range(min(columns), max(columns) + 1)
        ]

    def scalar(self, sheet: Sheet, node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.Constant(value=str()):
                (value,) = self.operands(sheet, node)
                return float(value or 0)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self.scalar(sheet, operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                pair = self.scalar(sheet, left), self.scalar(sheet, right)
                return OPERATORS[type(op)](*pair)
            case ast.Call(func=ast.Name(id="ROUND"), args=[amount, digits]):
                step = Decimal(1).scaleb(-int(self.scalar(sheet, digits)))
                exact = Decimal(display(self.scalar(sheet, amount)))
                return float(exact.quantize(step, ROUND_HALF_UP))
            case ast.Call(func=ast.Name(id=name), args=args) if name in AGGREGATES:
                values = [v for arg in args for v in self.operands(sheet, arg)]
                numbers = [v for v in values if isinstance(v, float)]
                return float(AGGREGATES[name](numbers))
        raise ValueError("unsupported formula")

    def recalculate(self) -> None:
        for name, sheet in self.sheets.items():
            for ref, cell in sheet.cells.items():
                if not cell.getElementsByTagName("f"):
                    continue
                # An empty result is safer than a stale one.
                for stale in cell.getElementsByTagName("v"):
                    cell.removeChild(stale)
                cell.setAttribute("t", "n")
                try:
                    sheet.add(cell, "v", display(self.computed(sheet, ref)))
                except (ValueError, SyntaxError, ArithmeticError, RecursionError):
                    print(f"warning: cannot compute {name}!{ref}", file=sys.stderr)

    def save(self, path: Path) -> None:
        self.recalculate()
        for sheet in self.sheets.values():
            for extent in sheet.dom.getElementsByTagName("dimension"):
                corner = reference(*(max(n, 1) for n in sheet.size()))
                extent.setAttribute("ref", f"A1:{corner}")
            self.parts[sheet.part] = sheet.dom.toxml("utf-8")
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.parts.items():
                archive.writestr(name, content)
        path.write_bytes(buffer.getvalue())


def blank(name: str) -> Workbook:
    if not re.fullmatch(r"[\w .-]{1,31}", name):
        raise ValueError("a sheet name is 1-31 letters, digits, spaces, dots or dashes")
    link = (
        f'<Relationships xmlns="{PACKAGE}/relationships"><Relationship Id="rId1" '
        f'Type="{OFFICE}/%s" Target="%s"/></Relationships>'
    )
    kind = f"{MEDIA}officedocument.spreadsheetml"
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">'
        f'<Default Extension="rels" ContentType="{MEDIA}package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{kind}.sheet.main+xml"/>'
        '<Override PartName="/xl/worksheets/sheet1.xml" '
        f'ContentType="{kind}.worksheet+xml"/></Types>',
        "_rels/.rels": link % ("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link % ("worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{OFFICE}"><sheets>'
        f'<sheet name="{name}" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{MAIN}">'
        "<sheetData/></worksheet>",
    }
    return Workbook({part: xml.encode() for part, xml in parts.items()})


def load(path: Path) -> Workbook:
    with zipfile.ZipFile(path) as archive:
        return Workbook({name: archive.read(name) for name in archive.namelist()})


def run(args: argparse.Namespace) -> None:
    if args.command == "import" and args.book.exists():
        raise ValueError(f"{args.book} already exists")
    book = blank(args.sheet) if args.command == "import" else load(args.book)
    if args.command == "sheets":
        for name, sheet in book.sheets.items():
            state = "\tprotected" if sheet.locks() else ""
            print(f"{name}\t{sheet.size()[0]} rows{state}")
        return
    sheet = book.sheet(args.sheet)
    height, width = sheet.size()
    if args.command in ("show", "export"):
        writer = csv.writer(sys.stdout, lineterminator="\n")
        for row in range(1, height + 1):
            refs = [reference(row, column) for column in range(1, width + 1)]
            values = [display(book.stored(sheet, ref)) for ref in refs]
            if args.command == "export":
                writer.writerow(values)
                continue
            shown = []
            for ref, value in zip(refs, values):
                formula = text_of(sheet.cells[ref], "f") if ref in sheet.cells else ""
                shown.append(f"{ref}: {value}" + (f" (={formula})" if formula else ""))
            print(" | ".join(shown))
        return
    if args.command == "import":
        with args.source.open(newline="", encoding="utf-8-sig") as source:
            for row, fields in enumerate(csv.reader(source), 1):
                for column, field in enumerate(fields, 1):
                    # A CSV comes from outside, so it never supplies formulas.
                    guard = "'" if field.startswith(("=", "'")) else ""
                    sheet.put(reference(row, column), guard + field)
    elif args.command == "set":
        for assignment in args.entries:
            ref, equals, entry = assignment.partition("=")
            if not equals:
                raise ValueError(f"expected CELL=VALUE: {assignment}")
            sheet.put(ref, entry)
    elif args.command == "append":
        for column, entry in enumerate(args.entries, 1):
            sheet.put(reference(height + 1, column), entry)
    else:
        sheet.protect(args.state == "on")
    book.save(args.book)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("sheets", "show", "export", "import", "set", "append", "protect"):
        command = commands.add_parser(name)
        command.add_argument("book", type=Path)
        if name != "sheets":
            command.add_argument("sheet")
        if name == "import":
            command.add_argument("source", type=Path)
        if name in ("set", "append"):
            command.add_argument("entries", nargs="+")
        if name == "protect":
            command.add_argument("state", choices=("on", "off"))
    try:
        run(parser.parse_args())
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"sheet.py: {error}")


if __name__ == "__main__":
    main()
