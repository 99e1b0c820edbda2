#!/usr/bin/env python3
"""Check a Markdown slide deck and build it into one HTML file."""

import argparse
import re
import sys
from html import escape
from pathlib import Path

MAX_BULLETS = 5
MAX_TITLE = 60
INTERNAL = "<!-- internal -->"
STYLE = """html { scroll-snap-type: y mandatory; font: 3.2vh/1.4 sans-serif; }
body { margin: 0; color: #1d2733; }
section { box-sizing: border-box; min-height: 100vh; padding: 8vh 10vw;
  scroll-snap-align: start; break-after: page; }
h1, h2 { color: #14558f; }
th, td { padding: .3em 1em; text-align: left; border-bottom: 1px solid #ccd; }
aside { margin-top: 2em; font-size: .6em; color: #667; }"""


class Slide:
    def __init__(self, source: str) -> None:
        self.internal = INTERNAL in source
        visible = re.sub(r"(?s)<!--.*?-->", "", source)
        self.body, _, self.notes = visible.partition("\nNotes:")
        heading = re.search(r"(?m)^#{1,2} (.+)", self.body)
        self.title = heading[1] if heading else ""
        self.bullets = len(re.findall(r"(?m)^\s*[-*] ", self.body))

    def problems(self) -> list[str]:
        found = []
        if not self.title:
            found.append("no title")
        if len(self.title) > MAX_TITLE:
            found.append(f"title longer than {MAX_TITLE} characters")
        if self.bullets > MAX_BULLETS:
            found.append(f"{self.bullets} bullets; the limit is {MAX_BULLETS}")
        return found


def inline(text: str) -> str:
    bold = re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", escape(text, quote=False))
    return re.sub(r"`(.+?)`", r"<code>\1</code>", bold)


def table(lines: list[str]) -> str:
    rows: list[str] = []
    for line in lines:
        if not re.fullmatch(r"[\s|:-]+", line):
            tag = "td" if rows else "th"
            cells = [inline(c.strip()) for c in line.strip().strip("|").split("|")]
            rows.append("".join(f"<{tag}>{cell}</{tag}>" for cell in cells))
    return "<table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>"


def render(slide: Slide, with_notes: bool) -> str:
    html = []
    spaced = re.sub(r"(?m)^(#{1,3} .*)$", r"\n\1\n", slide.body)
    spaced = re.sub(r"(?m)^([^-*\s].*|\*\*.*)\n(?=[-*] )", r"\1\n\n", spaced)
    for block in map(str.strip, re.split(r"\n\s*\n", spaced)):
        if heading := re.fullmatch(r"(#{1,3}) (.*)", block):
            level = len(heading[1])
            html.append(f"<h{level}>{inline(heading[2])}</h{level}>")
        elif block.startswith("|"):
            html.append(table(block.splitlines()))
        elif block.startswith(("- ", "* ")):
            items = re.split(r"(?m)^\s*[-*] ", block)[1:]
            rows = [f"<li>{inline(' '.join(item.split()))}</li>" for item in items]
            html += ["<ul>", *rows, "</ul>"]
        elif block:
            html.append(f"<p>{inline(block)}</p>")
    if with_notes and slide.notes.strip():
        html.append(f"<aside>{inline(slide.notes.strip())}</aside>")
    return "\n".join(["<section>", *html, "</section>\n"])


def run(args: argparse.Namespace) -> None:
    sources = re.split(r"(?m)^---[ \t]*$", args.deck.read_text(encoding="utf-8"))
    slides = [Slide(source) for source in sources if source.strip()]
    if args.command == "build" and args.external:
        slides = [slide for slide in slides if not slide.internal]
    if not slides:
        raise ValueError("the deck has no slides")
    if args.command == "outline":
        for number, slide in enumerate(slides, 1):
            mark = "\tinternal" if slide.internal else ""
            print(f"{number}\t{slide.title}\t{slide.bullets} bullets{mark}")
    elif args.command == "lint":
        problems = [
            f"slide {number}: {problem}"
            for number, slide in enumerate(slides, 1)
            for problem in slide.problems()
        ]
        if problems:
            sys.exit("\n".join(problems))
        print("no problems")
    else:
        sections = "".join(render(slide, not args.external) for slide in slides)
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f"<title>{escape(slides[0].title)}</title>\n<style>\n{STYLE}\n</style>\n"
            f"</head>\n<body>\n{sections}</body>\n</html>\n",
            encoding="utf-8",
        )
        print(f"{args.output}: {len(slides)} slides")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("outline", "lint", "build"):
        command = commands.add_parser(name)
        command.add_argument("deck", type=Path)
        if name == "build":
            command.add_argument("output", type=Path)
            command.add_argument("--external", action="store_true")
    try:
        run(parser.parse_args())
    except (OSError, ValueError) as error:
        sys.exit(f"deck.py: {error}")


if __name__ == "__main__":
    main()
