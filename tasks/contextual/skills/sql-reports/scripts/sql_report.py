#!/usr/bin/env python3
"""Read-only queries against a SQLite file."""

import argparse
import csv
import io
import sqlite3
import sys
from pathlib import Path


def describe(database: sqlite3.Connection) -> None:
    objects = database.execute(
        "SELECT type, name, sql FROM sqlite_master"
        " WHERE sql IS NOT NULL ORDER BY type != 'table', name"
    ).fetchall()
    for kind, name, definition in objects:
        print(f"{definition};")
        if kind == "table":
            quoted = name.replace('"', '""')
            (rows,) = database.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()
            print(f"-- {rows} rows\n")


def query_as_csv(database: sqlite3.Connection, sql: str) -> str:
    cursor = database.execute(sql)
    if cursor.description is None:
        raise sqlite3.ProgrammingError("the statement returns no columns")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column[0] for column in cursor.description)
    writer.writerows(cursor)
    return text.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("schema").add_argument("database", type=Path)
    query = commands.add_parser("query")
    query.add_argument("database", type=Path)
    query.add_argument("sql")
    query.add_argument("--out", type=Path)
    args = parser.parse_args()

    database = sqlite3.connect(f"{args.database.resolve().as_uri()}?mode=ro", uri=True)
    if args.command == "schema":
        describe(database)
    elif args.out:
        report = query_as_csv(database, args.sql)
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text(report, encoding="utf-8")
    else:
        sys.stdout.write(query_as_csv(database, args.sql))


if __name__ == "__main__":
    try:
        main()
    except (sqlite3.Error, OSError) as error:
        sys.exit(f"sql_report: {error}")
