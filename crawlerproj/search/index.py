"""The index is an FTS5 table in one SQLite file. It is rebuilt whenever the copy has changed."""

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from crawlerproj.errors import RunError, require_extra
from crawlerproj.files import new_database
from crawlerproj.jobs.mirror.store import INDEX, index_entries

FILE = ".search.sqlite"
_VERSION = 3
_SCHEMA = """
CREATE TABLE copy (signature);
CREATE VIRTUAL TABLE pages USING fts5(
    title, headings, text, url UNINDEXED,
    tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
);
INSERT INTO pages (pages, rank) VALUES ('rank', 'bm25(30, 5, 1)');
"""
# Ranking takes 3 µs for each match, so beyond that many only titles and headings still count.
_MOST_RANKED = 40_000
_BEST = """
WITH first AS (SELECT rowid FROM pages(:query) LIMIT :most),
titled AS (SELECT rowid FROM pages('{title headings}: (' || :any || ')') LIMIT :most)
SELECT rowid FROM pages(:query) WHERE +rowid <= (SELECT max(rowid) FROM first) OR +rowid IN titled
ORDER BY +rank, rowid LIMIT :count
"""
_HIT = "SELECT url, title, snippet(pages, 2, '', '', '…', ?) FROM pages(?) WHERE rowid = ?"
# These scripts have no spaces, so each character is indexed as a word, and a word is a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff]"
)
# Ligatures, and letters of another width.
_OTHER_FORMS = re.compile("[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]+")
_GAP = "\u200b"
# Looking at each file of a larger copy would take longer than the search.
_MAX_INDEX_BYTES_TO_STAT = 500_000


class Hit(NamedTuple):
    url: str
    title: str
    excerpt: str


def search(directory: Path, words: Sequence[str], count: int) -> list[Hit]:
    """Raises RunError. All the words must occur, and those in quotes as a phrase."""
    # The shell has taken the quotes off a phrase that arrives as one argument with spaces.
    text = " ".join(f'"{each}"' if " " in each and '"' not in each else each for each in words)
    phrases = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s"]+)', text)]
    terms = [f'"{_spaced(each)}"' for each in phrases or [""]]
    query, most = " ".join(terms), max(count, _MOST_RANKED)
    values = {"query": query, "any": " OR ".join(terms), "most": most, "count": count}
    try:
        with closing(_connect(directory)) as index:
            best, length = index.execute(_BEST, values).fetchall(), 48 if _GAP in query else 20
            found = [index.execute(_HIT, (length, query, *row)).fetchone() for row in best]
    except (OSError, sqlite3.Error) as error:
        raise RunError(f"cannot use the search index in {directory}: {error}") from None
    return [Hit(*(" ".join(each.replace(_GAP, "").split()) for each in hit)) for hit in found]


def _spaced(text: str) -> str:
    text = text.replace("\0", " ").encode(errors="replace").decode()
    if text.isascii():
        return text
    text = normalize("NFC", text.replace("\xad", "").replace("\ufe0f", ""))
    text = _OTHER_FORMS.sub(lambda letters: normalize("NFKC", letters[0]), text)
    return _UNSPACED.sub(rf"{_GAP}\g<0>{_GAP}", text)


def _connect(directory: Path) -> sqlite3.Connection:
    signature, path = _signature(directory), directory / FILE
    address = f"{path.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as index:
        if index.execute("SELECT signature FROM copy").fetchone() == (signature,):
            return sqlite3.connect(address, uri=True)
    require_extra("search", "text", "tqdm")
    from crawlerproj.search.pages import saved_pages

    with new_database(path, "search index") as index:
        index.executescript(_SCHEMA)
        pages = ((*map(_spaced, texts), url) for url, *texts in saved_pages(directory))
        index.executemany("INSERT INTO pages VALUES (?, ?, ?, ?)", pages)
        index.execute("INSERT INTO copy VALUES (?)", (signature,))
    return sqlite3.connect(address, uri=True)


def _signature(directory: Path) -> str:
    if not (listing := directory / INDEX).is_file():
        raise RunError(f"{directory} has no {INDEX}, so it is not a copy that mirror made")
    paths, digest = [listing], blake2b(bytes(_VERSION))
    if listing.stat().st_size < _MAX_INDEX_BYTES_TO_STAT:
        paths += [directory / entry["file"] for entry in index_entries(listing)]
    for path in paths:
        with suppress(FileNotFoundError):
            status = os.stat(path)  # noqa: PTH116
            digest.update(f"{status.st_size} {status.st_mtime_ns};".encode())
    return digest.hexdigest()
