"""Rewrites a generator's own syntax as CommonMark. Every link keeps its offset in the text."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from crawlerproj.inputs.markdown import Markdown, github_slug
from crawlerproj.rules.links import ANY_ANCHOR, SIMILAR_ANCHORS, anchors
from crawlerproj.rules.mentions import Mention

FILE = "\ue0f0"
"""Starts a link that must name a file, as that of an include does."""
# These would end a link or begin a URL, so within a template expression they have stand-ins.
_HIDE = {ord(each): 0xE000 + n for n, each in enumerate(" \"'()<>|:")}
UNHIDE = {stand_in: each for each, stand_in in _HIDE.items()}
_TEMPLATE = r"\{\{[^\n]{0,500}?\}\}|\{%[^\n]{0,500}?%\}"
_FENCE = re.compile(r"^([ \t>]*+(?:(?:[-*+:]|\d+\.)[ \t]++)?)(`{3,}+|~{3,}+|:{3,}+)(.*)", re.M)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3}+)(?!`)[^\n]{1,1000}?(?<!`)\1(?!`)")
_ATTRIBUTES = re.compile(r"\s*%?\{(?::|\s*(?=[#.]|[\w-]+=))([^{}]*)\}%?\s*$")
_ID = re.compile(r"""(?:^|\s)(?:#|id=["']?)([^\s"']+)""")
_FOOTNOTE_PREFIXES = ("fn:", "fnref:", "footnote-", "user-content-fn-")
EMOJI = r"(?<!\w:):[a-z][\w+-]+:"


class Syntax(Markdown):
    """By itself it is the dialect of a generator that is known only by its marker."""

    has_exact_ids = False
    repeat = "{}-{}"
    """The id of a heading whose slug an earlier one has."""
    markdown_fences = re.compile("(?!)")
    """Matches the info string of a fence that holds Markdown, and not code."""
    unknown_text = re.compile(rf"\{{[{{%]|{EMOJI}")
    """Matches what the build replaces in a heading before it makes the id."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.ids: list[str] = []
        self.terms: list[str] = []
        """These get ids as headings do."""
        self._directives: list[Mention] = []
        self.fences = self._find_fences()
        # A directive on a fence's first line is not in its code.
        self._code = [edge for start, end in self.fences for edge in (start + 1, end)]
        spans = [each.span() for each in self.find(_CODE_SPAN.pattern)]
        self._code = sorted(self._code + [edge for span in spans for edge in span])
        # A generator calls a footnote by its name or by its number.
        for number, note in enumerate(self.find(r"^ *\[\^(.+?)\]:"), 1):
            self.ids += map("".join, product(_FOOTNOTE_PREFIXES, (note[1], str(number))))
        self.prepare()
        self.replace(_TEMPLATE, lambda match: match[0].translate(_HIDE))
        super().__init__(self.text)

    def prepare(self) -> None:
        code = r"\{%-? *(set|highlight|comment)\b[^=%\n]*%\}"
        self.replace(rf"{code}(?:(?!\{{%-? *\1)(?s:.))*?\{{%-? *end\1 *-?%\}}")
        self.read_components()
        self.open_if(r"^[ \t]*(?:\{\{[<%]|\{%-? *(?:include|render)|\[.*':include)")

    def slugs(self, heading: str) -> list[str]:
        """More than one where it depends on the generator's version or options."""
        return [github_slug(heading)]

    def built_anchors(self) -> list[str]:
        names, counts = [*self.ids, *self.block_ids], Counter[str]()
        if self.tree is not None:
            names += anchors(self.tree)
        for heading in self.titles + self.terms:
            if attributes := _ATTRIBUTES.search(heading):
                heading = heading[: attributes.start()]
                if own := _ID.search(attributes[1]):
                    names.append(own[1])
                    continue
            names += [ANY_ANCHOR] if self.unknown_text.search(heading) else []
            for slug in dict.fromkeys(self.slugs(heading.translate(UNHIDE).strip())):
                names.append(self.repeat.format(slug, counts[slug]) if counts[slug] else slug)
                counts[slug] += 1
        return names if self.has_exact_ids else [*names, *self.anchors(), SIMILAR_ANCHORS]

    def mentions(self) -> list[Mention]:
        return sorted([*super().mentions(), *self._directives], key=lambda each: each.start)

    def written(self) -> list[str]:
        return [each.written for each in self.mentions()]

    # What `prepare` works with. Each leaves code alone, unless it says otherwise.

    def find(self, pattern: str, *, in_code: bool = False) -> Iterator[re.Match[str]]:
        for match in re.finditer(pattern, self.text, re.M):
            if in_code or not bisect_right(self._code, match.start()) % 2:
                yield match

    def replace(self, pattern: str, new: Callable[[re.Match[str]], str] | None = None) -> None:
        """The new text must have the same length. By default it is blank."""
        self.overwrite((m.start(), new(m) if new else blank(m[0])) for m in self.find(pattern))

    def overwrite(self, edits: Iterable[tuple[int, str]]) -> None:
        pieces, done = [], 0
        for start, new in edits:
            pieces += [self.text[done:start], new]
            done = start + len(new)
        self.text = "".join([*pieces, self.text[done:]])

    def add_links(self, pattern: str, prefix: str = "", *, in_code: bool = False) -> None:
        """The pattern's first group is the link."""
        found = self.find(pattern, in_code=in_code)
        self._directives += [Mention(prefix + each[1].strip(), *each.span()) for each in found]

    def open_if(self, pattern: str) -> None:
        """Where it matches, the build adds content, so the page may have any anchor."""
        self.ids += [ANY_ANCHOR] if any(self.find(pattern)) else []

    def read_components(self) -> None:
        """MDX and Vue: components hold Markdown, and indentation makes no code."""
        self.replace(r"\{/\* *#([^\s*]+) *\*/\}", lambda m: f"{{#{m[1]}}}".ljust(len(m[0])))
        self.replace(r"\{/\*(?s:.*?)\*/\}")
        tag = r"""(?:"[^"]*+"|'[^']*+'|\{(?:[^{}]|\{[^{}]*+\})*+\}|[^<>"'{}`])*+>"""
        self.add_links(r"""<(?:Router)?Link\b[^<>]*?\s(?:to|href)=["']([^"']+)""")
        self.ids += [each[1] for each in self.find(r"""<[A-Z][^<>]*?\sid=["']([^"']+)""")]
        self.open_if(rf"^[ \t]*<(?:\w*(?:Table|API|Api)|(?!Badge|Image)[A-Z]{tag}(?<=/>))")
        self.replace(rf"</?[A-Z][\w.]*+(?![:@]){tag}")
        indented = (span for span in self.fences if self.text.startswith((" ", "\t"), span[0]))
        self.overwrite((start, blank(self.text[start:end])) for start, end in indented)
        # A heading or a definition must start its line. Anything else may follow a filler.
        marker = r"(#{1,6}(?= )|\[[^\]\n]+\]:)?"
        self.replace(rf"^((?: {{4}}| *\t)[ \t]*+)(?=\S){marker}", _unindented)

    def _find_fences(self) -> list[tuple[int, int]]:
        """The spans of the fenced code. The fences around Markdown are blanked."""
        spans, wrappers, edits = [], list[str](), []
        opener: re.Match[str] | None = None
        for line in _FENCE.finditer(self.text):
            indent, fence, info = line[1], line[2], line[3].strip()
            if opener is not None:
                if not info and fence.startswith(opener[2]) and len(indent) < len(opener[1]) + 4:
                    spans.append((opener.start(), line.end()))
                    opener = None
            elif self.markdown_fences.match(info):
                wrappers.append(fence)
                edits.append((line.start(2), " " * len(fence)))
            elif wrappers and not info and fence.startswith(wrappers[-1]):
                edits.append((line.start(2), " " * len(fence)))
                wrappers.pop()
            elif info.startswith("{") if fence[0] == ":" else "`" not in info:
                opener = line if fence[0] != ":" or self.markdown_fences.pattern != "(?!)" else None
        self.overwrite(edits)
        return spans


def typeset_slug(heading: str) -> str:
    """Smart punctuation turns -- and --- into a dash, which the slug leaves out."""
    return github_slug(re.sub("-{2,3}", "", heading))


def defined_terms(text: str) -> list[str]:
    """The terms of definition lists."""
    terms = re.findall(r"(?m)^(\S.*)\n[\r\n]*+ {0,3}: ", text)
    return [re.sub(r"\]\(.*", "", each) for each in terms]


def blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


def _unindented(line: re.Match[str]) -> str:
    return line[2] + line[1] if line[2] else "\xa0" * len(line[1])
