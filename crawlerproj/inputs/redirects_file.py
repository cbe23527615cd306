"""The `_redirects` file of a static site, as Netlify and Cloudflare Pages read it."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

import re2

from crawlerproj.inputs.parsed import Parsed
from crawlerproj.inputs.source import Source
from crawlerproj.rules.mentions import mentions_at
from crawlerproj.rules.text import split_lines
from crawlerproj.rules.urls import WEB_PREFIXES, split_url

_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")
_STATUS = re.compile(r"([2-5][0-9][0-9])(!?)")
_INDEX = re.compile(r"(?:/index\.html|/+)$")
# On Netlify, a * ends a segment and a placeholder is a whole one. Cloudflare finds them anywhere.
_WILDCARDS = re.compile(r"(/?(?<!\*)\*(?=/|$)|(?<=/):[^/]+)")
_CLOUDFLARES_WILDCARDS = re.compile(r"(\*|:[A-Za-z]\w*)")
_CLOUDFLARES_STATUSES = ("200", "301", "302", "303", "307", "308")
_MOST_WILDCARDS = 20


class Rule(NamedTuple):
    source: str
    target: str
    status: int
    is_forced: bool
    """It applies even where a file has that path."""
    line: int
    column: int
    """Where the target starts."""
    parameters: tuple[tuple[str, str], ...] = ()
    has_conditions: bool = False
    """It applies only to some visitors, such as those from one country."""

    @property
    def has_fixed_target(self) -> bool:
        return not _PLACEHOLDER.search(self.target)


def parse(source: Source) -> Parsed:
    prefix = split_url(source.url).target.rpartition("/")[0] + "/"
    rules = under_prefix(read_rules(source.text)[0], prefix)
    fixed = [(each.target, each.line, each.column) for each in rules if each.has_fixed_target]
    return Parsed(source, mentions_at(fixed, source.text))


def read_rules(text: str, on_cloudflare: bool = False) -> tuple[list[Rule], list[tuple[int, str]]]:
    """Returns the rules, and the number and error message of each invalid line."""
    rules, errors = [], []
    for number, line in enumerate(split_lines(text), 1):
        if words := [*re.finditer(r"\S+", re.split(r"(?:^|\s)#", line)[0])]:
            try:
                rules.append((_cloudflares_rule if on_cloudflare else _rule)(words, number))
            except ValueError as error:
                errors.append((number, str(error)))
    return rules, errors


def under_prefix(rules: list[Rule], prefix: str) -> list[Rule]:
    """Rules may be written with or without the prefix. Sources lose it here, and targets get it."""
    moved = []
    for rule in rules:
        if rule.source.startswith(prefix):
            rule = rule._replace(source=rule.source[len(prefix) - 1 :])
        elif rule.target.startswith("/") and not rule.target.startswith((prefix, "//")):
            rule = rule._replace(target=prefix + rule.target[1:])
        moved.append(rule)
    return moved


class Redirects:
    def __init__(self, rules: list[Rule], prefix: str = "/", on_cloudflare: bool = False) -> None:
        self._prefix, self._plain = prefix, _with_its_slash if on_cloudflare else _plain
        wildcards = _CLOUDFLARES_WILDCARDS if on_cloudflare else _WILDCARDS
        self._fixed: dict[str, list[Rule]] = {}
        self._patterns = []
        for rule in rules:
            if rule.has_conditions or not rule.source.startswith("/"):
                continue
            # An escaped * or : is no wildcard, so the source is split before it is unescaped.
            if len(pieces := wildcards.split(self._plain(rule.source.replace("%", "%25")))) > 1:
                self._patterns.append((unquote(pieces[0]), rule, *_pattern(pieces)))
            else:
                self._fixed.setdefault(self._plain(rule.source), []).append(rule)

    def match(self, target: str) -> Rule | None:
        """The first rule for a path and query, with its placeholders filled in."""
        path, _, query = target.partition("?")
        given = dict(each.partition("=")[::2] for each in query.split("&"))
        plain = self._plain(path)
        found = [(rule, dict[str, str]()) for rule in self._fixed.get(plain, ())]
        readable = unquote(path) if self._plain is _plain else plain
        for start, rule, pattern, names in self._patterns:
            if not readable.startswith(start):
                continue
            if match := pattern.fullmatch(readable) or pattern.fullmatch(plain):
                parts = (quote(each or "", "/!$&'()*+,;=:@") for each in match.groups())
                found.append((rule, dict([*zip(names, parts, strict=True)][::-1])))
        for rule, values in sorted(found, key=lambda each: each[0].line):
            if all(_is_met(name, value, given, values) for name, value in rule.parameters):
                new = _filled(rule.target, values)
                # Netlify and Cloudflare skip a rule that would lead back to its own path.
                if _plain(new) != _plain(self._prefix + path[1:]):
                    return rule._replace(target=new)
        return None


def _rule(words: list[re.Match[str]], number: int) -> Rule:
    source, *rest = (each[0] for each in words)
    if not source.startswith(("/", *WEB_PREFIXES)):
        raise ValueError("it does not start with a path")
    if source.count("*") + source.count(":") > _MOST_WILDCARDS:
        raise ValueError(f"it has more than {_MOST_WILDCARDS} wildcards")
    places = [n for n, word in enumerate(rest) if word.startswith(("/", *WEB_PREFIXES))]
    if not places or not all("=" in word for word in rest[: places[0]]):
        raise ValueError("it has no target that starts with / or http")
    before, (target, *after) = rest[: places[0]], rest[places[0] :]
    status = _STATUS.fullmatch(after[0]) if after else None
    conditions = after[1:] if status else after
    if not all("=" in word for word in conditions):
        raise ValueError("what follows the target is no status")
    code, is_forced = (int(status[1]), bool(status[2])) if status else (301, False)
    parameters = tuple(word.partition("=")[::2] for word in before)
    column = words[places[0] + 1].start() + 1
    has_conditions = any(not word.startswith(("Sign=", "signed=")) for word in conditions)
    return Rule(source, target, code, is_forced, number, column, parameters, has_conditions)


def _cloudflares_rule(words: list[re.Match[str]], number: int) -> Rule:
    rule, status = _rule(words, number), words[2][0] if len(words) > 2 else "302"
    if len(words) > 3 or status not in _CLOUDFLARES_STATUSES:
        raise ValueError("Cloudflare takes only a path, a target, and 200 or a redirect's status")
    # Cloudflare drops the usual rule of a single-page app, but then falls back to the index itself.
    is_fallback = rule.source.endswith("/*") and rule.target.endswith("/index.html")
    return rule._replace(status=int(status), is_forced=not is_fallback)


def _plain(path: str) -> str:
    """Netlify treats /a, /a/ and /a/index.html alike."""
    return _INDEX.sub("", unquote(path, errors="replace"))


def _with_its_slash(path: str) -> str:
    """Cloudflare tells /a from /a/."""
    return re.sub(r"/index\.html$", "/", unquote(path, errors="replace"))


def _pattern(source: list[str]) -> tuple[re.Pattern[str], list[str]]:
    names, pieces = [], []
    for number, piece in enumerate(source):
        if not number % 2:
            pieces.append(re2.escape(unquote(piece)))
            continue
        names.append(piece[1:] if piece[0] == ":" else "splat")
        pieces.append({"/": "(?:/(.*))?", "*": "(.*)", ":": "([^/]+)"}[piece[0]])
    return re2.compile("".join(pieces)), names


def _is_met(name: str, wanted: str, given: dict[str, str], values: dict[str, str]) -> bool:
    if name in given and wanted.startswith(":"):
        values[wanted[1:]] = given[name]
        return True
    return given.get(name) == wanted


def _filled(target: str, values: dict[str, str]) -> str:
    names = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(rf":({names})(?!\w)", lambda name: values.get(name[1], name[0]), target)
