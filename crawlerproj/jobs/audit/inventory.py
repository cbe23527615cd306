"""The site's pages, links and problems in SQLite. The rules that span pages are queries."""

import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from crawlerproj.files import new_database
from crawlerproj.rules.audit import COLUMNS, RULES
from crawlerproj.store import scratch

_INTEGERS = ("status", "bytes", "depth", "indexable", "words", "links_in", "links_out")
_TYPES = {"url": "TEXT PRIMARY KEY", "seconds": "REAL", **dict.fromkeys(_INTEGERS, "INTEGER")}
# `_lines` has the line of each of a page's links, from the row id of the first.
# `_page` is the same for /a/ and /a/index.html, which are one page to all who link there.
_PRIVATE_COLUMNS = ("_error", "_redirect", "_digest", "_page", "_lines", "_names_languages")
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;
CREATE TABLE pages ({columns});
CREATE TABLE links (source TEXT, target TEXT, kind TEXT, text TEXT, nofollow INTEGER);
CREATE TABLE problems (url TEXT, rule TEXT, detail TEXT, UNIQUE (url, rule));
"""
_CANONICAL = """SELECT * FROM pages
WHERE indexable AND (canonical IS NULL OR canonical = url OR canonical LIKE 'file:%')"""
_TWINS = """
WITH own AS ({canonical}),
twins AS (SELECT {0}, count(DISTINCT _page) n FROM own WHERE {0} NOT NULL GROUP BY 1 HAVING n > 1)
SELECT url, n || ' pages have {1} FROM own JOIN twins USING ({0}) ORDER BY {0}, depth
"""
_CAUSE = """CASE WHEN t._redirect NOT NULL THEN 'redirects'
WHEN t._error = 'robots' THEN 'is disallowed' WHEN t._error NOT NULL THEN 'fails'
WHEN t.words NOT NULL AND NOT t.indexable THEN 'is noindex'"""
_QUERIES = {
    "bad-canonical": f"""
        SELECT p.url, t.url || ' ' || ({_CAUSE}
            WHEN t.canonical != t.url THEN 'names ' || t.canonical END) cause
        FROM pages p JOIN pages t ON t.url = p.canonical WHERE t.url != p.url AND cause NOT NULL""",
    "bad-hreflang": f"""
        WITH named AS MATERIALIZED (
            SELECT source, t.url target, t._page FROM links JOIN pages r ON r.url = links.target
            JOIN pages t ON t.url = coalesce(r._redirect, r.url) WHERE kind = 'hreflang')
        SELECT p.url, t.url || ' does not link back'
        FROM named n JOIN ({_CANONICAL}) p ON p.url = n.source JOIN pages t ON t.url = n.target
        LEFT JOIN named b ON b.source = t.url AND b._page = p._page
        WHERE t.words NOT NULL AND t._page != p._page AND b.source IS NULL
        AND NOT EXISTS (SELECT 1 FROM pages WHERE _names_languages)""",
    "sitemap-conflict": f"""
        SELECT url, 'it ' || ({_CAUSE} END) cause FROM pages t
        WHERE url IN (SELECT target FROM links WHERE kind = 'sitemap') AND cause != 'it fails'""",
    "duplicate-content": _TWINS.format("_digest", "this text'", canonical=_CANONICAL),
    "duplicate-title": _TWINS.format("title", "the title ' || title", canonical=_CANONICAL),
    "not-in-sitemap": f"""
        WITH listed AS (SELECT _page FROM links JOIN pages ON url = target WHERE kind = 'sitemap')
        SELECT url, '' FROM ({_CANONICAL})
        WHERE _page NOT IN listed AND EXISTS (SELECT 1 FROM listed)""",
}
COUNTS_AS_A_LINK = "kind NOT IN ('canonical', 'hreflang', 'sitemap', 'css')"
_TOTALS = f"""
UPDATE pages SET problems = coalesce((SELECT group_concat(rule, ' ') FROM
    (SELECT rule FROM problems p WHERE p.url = pages.url ORDER BY gravity(rule))), ''),
links_in = (SELECT count(DISTINCT source) FROM links
    WHERE target = url AND source != url AND {COUNTS_AS_A_LINK});
"""


class Inventory:
    """It lives in a temporary file. Methods raise sqlite3.OperationalError on a full disk."""

    def __init__(self, extra_columns: Iterable[str], is_wanted: Callable[[str, str], bool]) -> None:
        """`is_wanted` takes a URL and a rule."""
        self.columns = [*COLUMNS, *extra_columns]
        with tempfile.NamedTemporaryFile(dir=scratch.folder()) as file:
            self.database = sqlite3.connect(file.name)
        # A user's column gets its name only when it is saved, since the queries may use that name.
        self._names = [*COLUMNS, *(f"_{n}" for n in range(len(self.columns) - len(COLUMNS)))]
        typed = (f"{name} {_TYPES.get(name, 'TEXT')}" for name in (*self._names, *_PRIVATE_COLUMNS))
        self.database.executescript(_SCHEMA.format(columns=", ".join(typed)))
        self.database.create_function("gravity", 1, [*RULES].index)
        self._is_wanted, self._links = is_wanted, 0

    def add_page(self, cells: Mapping[str, Any]) -> bool:
        """False if the URL has its row already."""
        cells = {**cells, "_page": re.sub(r"(?<=/)index\.(?:html?|php)$", "", cells["url"])}
        if "_lines" in cells:
            cells["_lines"] = " ".join(map(str, [self._links + 1, *cells["_lines"]]))
        names, marks = ", ".join(cells), ", ".join("?" * len(cells))
        statement = f"INSERT OR IGNORE INTO pages ({names}) VALUES ({marks})"
        return self.database.execute(statement, [*cells.values()]).rowcount > 0

    def add_links(self, links: Sequence[Sequence[object]]) -> None:
        self._links += len(links)
        self.database.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", links)

    def add_problem(self, url: str, rule: str, detail: str) -> None:
        """A page has a rule's problem once, with the details of its first few cases."""
        if self._is_wanted(url, rule):
            self.database.execute(
                "INSERT INTO problems VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET detail = "
                "detail || ', ' || ?3 WHERE length(detail) < 200 AND NOT instr(detail, ?3)",
                (url, rule, detail),
            )

    def conclude(self, *, is_whole: bool) -> None:
        """A crawl that was cut short may not have read all the sitemaps."""
        self.database.execute("CREATE INDEX links_to ON links (target, source, kind)")
        for rule, query in _QUERIES.items():
            if is_whole or rule != "not-in-sitemap":
                for url, detail in self.rows(query):
                    self.add_problem(url, rule, detail)
        self.database.executescript(_TOTALS)

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        return self.database.execute(query, values)

    def pages(self) -> Iterator[Any]:
        return self.rows(f"SELECT {', '.join(self._names)} FROM pages ORDER BY rowid")

    def problems(self) -> Iterator[tuple[str, str, str]]:
        return self.rows("SELECT url, rule, detail FROM problems ORDER BY gravity(rule), rowid")

    def place_of(self, url: str, rule: str, detail: str) -> tuple[str | None, int | None, int]:
        """The page to edit if that is another, the line of the link, and how many pages have it."""
        if rule == "error-page":
            where, values = "target = ?", [url]
        else:
            where, values = "source = ? AND target = ?", [url, re.split(",? ", detail)[0]]
        query = f"""SELECT source, min(links.rowid), _lines, count(DISTINCT source)
            FROM links JOIN pages ON url = source WHERE {where}"""
        source, number, lines, count = next(self.rows(query, *values))
        first, *numbers = map(int, (lines or "0").split())
        return source if source != url else None, lines and numbers[number - first], count

    def canonical_urls(self) -> Iterator[str]:
        """Of a page's spellings, the shortest."""
        query = f"SELECT min(url) FROM ({_CANONICAL}) GROUP BY _page"
        return (url for (url,) in self.rows(query))

    def save(self, path: Path) -> None:
        with new_database(path.resolve(), "database") as copy:
            self.database.commit()
            self.database.backup(copy)
            for name in _PRIVATE_COLUMNS:
                copy.execute(f"ALTER TABLE pages DROP COLUMN {name}")
            for own, name in zip(self._names, self.columns, strict=True):
                if own != name:
                    copy.execute(f'ALTER TABLE pages RENAME COLUMN {own} TO "{name}"')
            copy.execute("CREATE INDEX IF NOT EXISTS links_from ON links (source)")
