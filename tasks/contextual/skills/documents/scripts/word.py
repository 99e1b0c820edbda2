#!/usr/bin/env python3
"""Read, edit and create .docx files."""

import argparse
import io
import json
import re
import sys
import zipfile
from html import escape
from pathlib import Path
from xml.dom.minidom import Document, Element, Text, parseString

Parts = dict[str, bytes]
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
MEDIA = "application/vnd.openxmlformats-"
STORY = r"word/(document|header\d*|footer\d*|footnotes)\.xml"


def load(path: Path) -> Parts:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def save(parts: Parts, path: Path) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(buffer.getvalue())


def stories(parts: Parts) -> dict[str, Document]:
    return {n: parseString(parts[n]) for n in sorted(parts) if re.fullmatch(STORY, n)}


def content_of(piece: Element) -> str:
    return "".join(n.data for n in piece.childNodes if isinstance(n, Text))


def text_of(parent: Element) -> str:
    return "".join(content_of(t) for t in parent.getElementsByTagName("w:t"))


def substitute(dom: Document, paragraph: Element, old: str, new: str) -> int:
    """Replace across runs; the new text takes the format of the first run hit."""
    pieces = paragraph.getElementsByTagName("w:t")
    letters = [(i, c) for i, piece in enumerate(pieces) for c in content_of(piece)]
    matches = list(re.finditer(re.escape(old), text_of(paragraph)))
    if not matches:
        return 0
    for match in reversed(matches):
        letters[match.start() : match.end()] = [(letters[match.start()][0], new)]
    for index, piece in enumerate(pieces):
        for child in list(piece.childNodes):
            piece.removeChild(child)
        kept = "".join(text for owner, text in letters if owner == index)
        piece.appendChild(dom.createTextNode(kept))
        piece.setAttribute("xml:space", "preserve")
    return len(matches)


def replace(parts: Parts, changes: dict[str, str]) -> int:
    if "" in changes:
        raise ValueError("the text to replace is empty")
    count = 0
    for name, dom in stories(parts).items():
        for paragraph in dom.getElementsByTagName("w:p"):
            count += sum(substitute(dom, paragraph, *pair) for pair in changes.items())
        parts[name] = dom.toxml("utf-8")
    return count


def fill(parts: Parts, values: dict[str, object]) -> None:
    replace(parts, {"{{" + key + "}}": str(value) for key, value in values.items()})
    missing = {
        field
        for dom in stories(parts).values()
        for paragraph in dom.getElementsByTagName("w:p")
        for field in re.findall(r"\{\{(.+?)\}\}", text_of(paragraph))
    }
    if missing:
        raise ValueError(f"no value for {', '.join(sorted(missing))}")


def print_text(parts: Parts) -> None:
    for name, dom in stories(parts).items():
        print(f"--- {Path(name).stem}")
        for paragraph in dom.getElementsByTagName("w:p"):
            styles = paragraph.getElementsByTagName("w:pStyle")
            label = f"[{styles[0].getAttribute('w:val')}] " if styles else ""
            print(label + text_of(paragraph))


def print_comments(parts: Parts) -> None:
    anchors = {
        mark.getAttribute("w:id"): text_of(paragraph)
        for dom in stories(parts).values()
        for paragraph in dom.getElementsByTagName("w:p")
        for mark in paragraph.getElementsByTagName("w:commentReference")
    }
    comments = parseString(parts.get("word/comments.xml", b"<none/>"))
    for comment in comments.getElementsByTagName("w:comment"):
        record = {
            "author": comment.getAttribute("w:author"),
            "comment": " ".join(map(text_of, comment.getElementsByTagName("w:p"))),
            "paragraph": anchors.get(comment.getAttribute("w:id"), ""),
        }
        print(json.dumps(record, ensure_ascii=False))


def paragraph_xml(text: str, style: str = "Normal") -> str:
    runs = "".join(
        f"<w:r>{'<w:rPr><w:b/></w:rPr>' if index % 2 else ''}"
        f'<w:t xml:space="preserve">{escape(piece, quote=False)}</w:t></w:r>'
        for index, piece in enumerate(text.split("**"))
    )
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{runs}</w:p>'


def table_xml(lines: list[str]) -> str:
    rows = [
        [cell.strip() for cell in line.strip().strip("|").split("|")]
        for line in lines
        if not re.fullmatch(r"[\s|:-]+", line)
    ]
    grid = f'<w:gridCol w:w="{9000 // len(rows[0])}"/>' * len(rows[0])
    body = "".join(
        "<w:tr>" + "".join(f"<w:tc>{paragraph_xml(c)}</w:tc>" for c in row) + "</w:tr>"
        for row in [[f"**{heading}**" for heading in rows[0]], *rows[1:]]
    )
    return f"<w:tbl><w:tblPr/><w:tblGrid>{grid}</w:tblGrid>{body}</w:tbl><w:p/>"


def body_xml(markdown: str) -> str:
    body = []
    spaced = re.sub(r"(?m)^(#{1,3} .*)$", r"\n\1\n", markdown)
    for block in re.split(r"\n\s*\n|\n(?=[-*] )", spaced):
        text = " ".join(block.split())
        if heading := re.fullmatch(r"(#{1,3}) (.*)", text):
            body.append(paragraph_xml(heading[2], f"Heading{len(heading[1])}"))
        elif text.startswith("|"):
            body.append(table_xml(block.strip().splitlines()))
        elif text.startswith(("- ", "* ")):
            body.append(paragraph_xml(text[2:], "ListBullet"))
        elif text:
            body.append(paragraph_xml(text))
    return "".join(body)


def links_xml(targets: dict[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>'


def build(markdown: str) -> Parts:
    style = (
        '<w:style w:type="paragraph" w:styleId="%s"><w:name w:val="%s"/>%s</w:style>'
    )
    bullet = '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>'
    styles = style % ("Normal", "Normal", "")
    styles += style % ("ListBullet", "List Bullet", bullet)
    for level in (1, 2, 3):
        look = (
            f'<w:pPr><w:outlineLvl w:val="{level - 1}"/></w:pPr>'
            f'<w:rPr><w:b/><w:sz w:val="{42 - 6 * level}"/></w:rPr>'
        )
        styles += style % (f"Heading{level}", f"heading {level}", look)
    overrides = "".join(
        f'<Override PartName="/word/{kind.split(".")[0]}.xml" '
        f'ContentType="{MEDIA}officedocument.wordprocessingml.{kind}+xml"/>'
        for kind in ("document.main", "styles", "numbering")
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">'
        f'<Default Extension="rels" ContentType="{MEDIA}package.relationships+xml"/>'
        f"{overrides}</Types>",
        "_rels/.rels": links_xml({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": links_xml(
            {"styles": "styles.xml", "numbering": "numbering.xml"}
        ),
        "word/document.xml": f"<w:document {WORD}><w:body>{body_xml(markdown)}"
        "</w:body></w:document>",
        "word/styles.xml": f"<w:styles {WORD}>{styles}</w:styles>",
        "word/numbering.xml": f"<w:numbering {WORD}>"
        '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0">'
        '<w:numFmt w:val="bullet"/><w:lvlText w:val="•"/>'
        '<w:pPr><w:ind w:left="720" w:hanging="360"/></w:pPr></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>',
    }
    return {name: xml.encode() for name, xml in parts.items()}


def run(args: argparse.Namespace) -> None:
    if args.command == "build":
        save(build(args.source.read_text(encoding="utf-8")), args.output)
        return
    parts = load(args.source)
    if args.command == "text":
        print_text(parts)
    elif args.command == "comments":
        print_comments(parts)
    elif args.command == "fill":
        fill(parts, json.loads(args.values.read_text(encoding="utf-8")))
        save(parts, args.output)
    else:
        count = replace(parts, {args.old: args.new})
        if not count:
            raise ValueError(f"{args.old!r} not found")
        save(parts, args.source)
        print(f"{count} replaced")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("text", "comments", "replace", "fill", "build"):
        command = commands.add_parser(name)
        command.add_argument("source", type=Path)
        if name == "replace":
            command.add_argument("old")
            command.add_argument("new")
        if name == "fill":
            command.add_argument("values", type=Path)
        if name in ("fill", "build"):
            command.add_argument("output", type=Path)
    try:
        run(parser.parse_args())
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"word.py: {error}")


if __name__ == "__main__":
    main()
