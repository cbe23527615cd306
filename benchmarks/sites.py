"""Generated sites, the same on every run."""

import random
from collections.abc import Iterable
from pathlib import Path

PAGE_BYTES = 15_000
LINKS = 45
NEEDLE = "quicksilver"
_WORDS = "tide rock pool crab weed shell sand wave gull net rope salt kelp foam reef cove".split()  # noqa: SIM905


def _write(path: Path, hrefs: Iterable[str], chance: random.Random, extra: str = "") -> None:
    sentence = " ".join(chance.choices(_WORDS, k=55))
    blocks = [
        f'<p id="p{n}">{sentence[n % 9 :]} <a href="{href}">more</a></p>\n'
        for n, href in enumerate(hrefs)
    ]
    body = "".join(blocks)
    filler = f"<p>{sentence}</p>\n"
    body += filler * max(0, (PAGE_BYTES - len(body)) // len(filler))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<!doctype html><meta charset=utf-8><title>Page</title>\n{body}{extra}\n")


def linked_site(root: Path, pages: int) -> Path:
    """Every page is reachable from index.html, and every hundredth holds NEEDLE."""
    chance = random.Random(pages)

    def name(number: int) -> str:
        return f"d{number // 100}/p{number}.html" if number else "index.html"

    for number in range(pages):
        children = [each for each in range(10 * number + 1, 10 * number + 11) if each < pages]
        others = [chance.randrange(pages) for _ in range(LINKS - len(children))]
        hrefs = [f"{'../' if number else ''}{name(each)}" for each in children + others]
        _write(root / name(number), hrefs, chance, "" if number % 100 else NEEDLE)
    return root


def rurl_site(root: Path, url: str, width: int = 70) -> Path:
    """A root, `width` pages and `width` squared more, linked by absolute URLs."""
    chance = random.Random(width)
    _write(root / "index.html", (f"{url}/{a}.html" for a in range(width)), chance)
    for a in range(width):
        _write(root / f"{a}.html", (f"{url}/{a}/{b}.html" for b in range(width)), chance)
        for b in range(width):
            places = [(chance.randrange(width), chance.randrange(width)) for _ in range(LINKS - 1)]
            hrefs = [f"{url}/last/{a}-{b}", *(f"{url}/{x}/{y}.html" for x, y in places)]
            _write(root / f"{a}/{b}.html", hrefs, chance)
    return root


def loopback_hosts(count: int) -> list[str]:
    return [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(count)]


def markdown_tree(root: Path, files: int) -> Path:
    """Each file has 4 KB, 5 headings and 20 links. One link of the tree has no anchor."""
    root.mkdir()
    prose = "Some *words* of a guide, with `code` in them and a few more to fill the line. " * 2
    for number in range(files):
        lines = []
        for link in range(20):
            lines += [f"## Part {link // 4}"] if not link % 4 else []
            target = f"f{(number * 31 + link * 97) % files}.md" + "#part-2" * (link % 2)
            lines.append(f"{prose}See [this page]({target}).")
        lines += ["[Lost](f1.md#lost)"] if not number else []
        (root / f"f{number}.md").write_text("\n\n".join(lines))
    return root


def large_style_sheet(root: Path) -> Path:
    """9 MB of rules. Every hundredth loads an image, and the last image is missing."""
    root.mkdir()
    (root / "index.html").write_text('<link rel="stylesheet" href="s.css">')
    (root / "here.png").write_bytes(b"")
    rule = '.c{0} > a:hover {{ color: rgb(1, 2, 3); margin: 0 {0}px; font-family: "Sans"; {1} }}\n'
    rules = (rule.format(n, "" if n % 100 else "background: url(here.png)") for n in range(110_000))
    (root / "s.css").write_text("".join(rules) + "p { background: url(gone.png) }\n")
    return root


def numbered_pages(digits: int) -> str:
    """The nginx rules for 10 ** digits pages like those of `linked_site`, which take no disk.

    Page 12 links to 120 to 129, and to pages whose numbers it makes by shuffling its own digits.
    """
    chance = random.Random(digits)
    sentence = " ".join(chance.choices(_WORDS, k=55))
    places = [f"${{d{n}}}" for n in range(digits)]

    def page(children: list[str]) -> str:
        others = [
            f"{n % 9 + 1}{''.join(chance.sample(places, digits - 1))}"
            for n in range(LINKS - len(children))
        ]
        blocks = (
            f"<p id=p{n}>${{s}} <a href=/p{name}.html>more</a></p>"
            for n, name in enumerate(children + others)
        )
        return f'set $s "{sentence}"; return 200 "<!doctype html>{"".join(blocks)}";'

    def pattern(count: int) -> str:
        groups = "".join(f"(?<d{n}>[0-9]{'?' if n else ''})" for n in range(count))
        return f"^/p{groups}\\.html$"

    first = "".join(f"<a href=/p{n}.html>more</a>" for n in range(1, 10))
    children = [f"{''.join(places)}{n}" for n in range(10)]
    return f"""
        location = /index.html {{ return 200 "{first}"; }}
        location ~ "{pattern(digits - 1)}" {{ {page(children)} }}
        location ~ "{pattern(digits)}" {{ {page([])} }}
    """
