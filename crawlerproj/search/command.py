"""The command line and the output of `crawlerproj search`."""

import csv
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from io import StringIO
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.cli.options import COMMANDS, CommandParser
from crawlerproj.errors import ArgumentError, Exit
from crawlerproj.escaping import csv_cell, printable
from crawlerproj.files import check_writable, is_same_file, write_whole
from crawlerproj.jobs.mirror.store import INDEX
from crawlerproj.search.index import Hit, search

_NO_OPTION = re.compile(r"^(?!(?:-c=?\d*|-O(?:.+\.(?:jsonl?|csv))?|-h|--help|--)$)-")


def run(words: Sequence[str]) -> int:
    examples = ["pages low tide", "pages '\"shore crab\"' -c 50 -O hits.csv"]
    parser = CommandParser("search", [COMMANDS["search"]], examples)
    add = parser.add_argument
    add("directory", metavar="DIRECTORY", type=Path, help="what mirror's -d named")
    add("words", metavar="WORD", nargs="+", help="all must occur; quotes make a phrase")
    add("-c", metavar="N", default="10", help="how many pages to show (default: 10)")
    add("-O", metavar="FILE", type=Path, help="also write them to a .json, .jsonl or .csv file")
    # No character of a query is syntax, so a word may start with a dash.
    given = parser.parse_intermixed_args([_NO_OPTION.sub(".", each) for each in words])
    try:
        count = min(values.positive_count(given.c), sys.maxsize)
    except ValueError as error:
        raise ArgumentError(f"-c {error}") from None
    if feed := given.O:
        if feed.suffix.lower() not in (".json", ".jsonl", ".csv"):
            raise ArgumentError("-O takes a file that ends in .json, .jsonl or .csv")
        if is_same_file(feed, given.directory / INDEX):
            raise ArgumentError(f"-O would replace mirror's {INDEX}")
        check_writable(feed, "feed")
    hits = search(given.directory, given.words, count)
    for word in () if hits else filter(_NO_OPTION.match, words):
        hint = f"{word} was taken as a word; the only options are -c and -O"
        print(printable(f"crawlerproj search: {hint}"), file=sys.stderr)
    if feed:
        write_whole(feed, _exported(hits, feed.suffix.lower()).encode(), "feed")
    with suppress(BrokenPipeError):
        sys.stdout.writelines(printable(": ".join(hit)) + "\n" for hit in hits)
        sys.stdout.flush()
    return Exit.DONE if hits else Exit.FINDING


def _exported(hits: list[Hit], ending: str) -> str:
    """Scrapy's exporters would take longer to import than the search does."""
    if ending == ".csv":
        table = [Hit._fields, *([*map(csv_cell, hit)] for hit in hits)]
        csv.writer(text := StringIO()).writerows(table)
        return text.getvalue()
    rows = [json.dumps(hit._asdict(), ensure_ascii=False) + "\n" for hit in hits]
    return "".join(rows) if ending == ".jsonl" else f"[\n{','.join(rows)}]\n"
