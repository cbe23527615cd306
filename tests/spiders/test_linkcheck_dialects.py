"""Sources of site generators. In each page, `gone` marks a dead link and `later` one for a build."""

import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlerproj.inputs.dialects import DIALECTS
from crawlerproj.inputs.markdown import editable
from tests.support.files import write_site

B = "# B\n\n## A & B\n\n## A & B\n"
PROJECTS = {
    "mkdocs": {
        "mkdocs.yml": "site_name: x\nx: !!python/name:os.system\nsite_url: https://a.test/p/",
        ".gitignore": "docs/later.md",
        "docs/b.md": B,
        "docs/i.png": "",
        "docs/inc.md": '# I\n\n--8<-- "docs/b.md"\n',
        "docs/a.md": """[x](b.md#a-b) [x](../b/#a-b_1) ![x](i.png) [x](/p/b/) [x](#own) [x](/elsewhere/)
## T { #own }
[x](later.md)
[x](inc.md#later)

!!! note "Title"

    [x](gone.md)

    === "Tab"

        ![x](gone.png)

            [x](code.md)

[x](b.md#a--b) gone
[x](b.html) gone

--8<-- "gone.txt"
""",
    },
    "docusaurus": {
        "website/docusaurus.config.js": "module.exports = {baseUrl: '/p/', docs: {path: '../docs'}}",
        "website/static/img/i.png": "",
        "docs/01-b.mdx": B + "\n## H {/* #my-id */}\n",
        "docs/c.md": "---\nslug: /moved\n---\n",
        "docs/a.mdx": """[x](./b#a--b-1) [x](/docs/b#my-id) [x](01-b.mdx) ![x](/img/i.png) [x](moved)
{/* [x](comment.md) */}

<Tabs>
    <TabItem value="a">
        [x](gone.md)

        ```md
        [x](code.md)
        ```
    </TabItem>
</Tabs>

<Link to="/docs/gone">x</Link>
[x](./b#gone)
[x](/docs/b#h) gone
[x](/docs/category/later)
""",
    },
    "vitepress": {
        "docs/.vitepress/config.ts": "export default {}",
        "docs/public/i.svg": "",
        "docs/b.md": B + "## 1. `x.y()` <Badge text='new' />\n",
        "docs/inc.md": "<!--@include: ./b.md-->\n",
        "docs/a.md": """[x](./b#a-b-1) [x](b.html#_1-x-y) [x](/b.md) ![i](/i.svg)
[x](inc#later)

::: tip
[x](./gone)
:::

![x](/gone.svg)
[x](/b#gone)

<<< @/gone.js
""",
    },
    "mdbook": {
        "book.toml": '[output.html.redirect]\n"/old.html" = "b.html"',
        "src/SUMMARY.md": "[A](a.md) [B](b.md)",
        "src/b.md": B,
        "src/a.md": """[x](b.html#a--b) [x](b.md#a--b-1) [x](../std/index.html)
[x](old.html) later
[x](gone.html)
[x](b.html#gone)

```rust
{{#include gone.rs:main}}
\\{{#include escaped.rs}}
```
""",
    },
    "hugo": {
        "hugo.toml": 'baseURL = "https://a.test/"',
        "static/i.png": "",
        "content/docs/B.md": B,
        "content/docs/c.md": '+++\nslug = "moved"\naliases = ["/old"]\n+++\n',
        "content/docs/a.md": """[x](../b/#a--b) [x]({{< ref "B.md#a--b-1" >}}) ![x](/i.png)
[x](/docs/moved/) [x](/old/) [x]({{% relref "/docs/c" %}})
[x]({{< ref "gone.md" >}})
[x](/docs/b/#gone)
[x](/tags/later/)
{{< figure src="/gone.png" >}}
""",
    },
    "jekyll": {
        "_config.yml": "baseurl: /p\npermalink: pretty",
        "b.md": f"---\n---\n{B}\nText\n{{: #own }}\n",
        "c.md": "---\npermalink: /moved/\n---\n",
        "_posts/2020-01-01-later.md": "---\n---\n",
        "a.md": """---
---
[x]({{site.baseurl}}/b/#own) [x]({% link b.md %}#a--b) [x]({{ "/moved/" | relative_url }}) [x](b.md)
[x]({% post_url 2020-01-01-later %}) <a href="{{ "/b/" | absolute_url }}">x</a>
[x]({{ page.later }})
[x](/2020/01/01/later/)
[x]({% link gone.md %})
[x]({{ site.baseurl }}/b/#gone)
![x](/gone.png)
{% comment %}[x](comment.md){% endcomment %}
""",
    },
    "myst": {
        "docs/conf.py": "extensions = ['myst_parser']\nraise SystemExit",
        "docs/b.md": f"(lab)=\n{B}",
        "docs/c.rst": ".. _rest:\n",
        "docs/a.md": """[x](#lab) [x](lab) [x](b) [x](b.md#a--b) {ref}`rest` {doc}`x <c>` <project:b.md>

````{note}
[x](gone.md)

```md
[x](code.md)
```
````

{ref}`gone`
{doc}`gone`
[x](#gone)

```{image} gone.png
```
% [x](comment.md)
""",
    },
    "Astro": {
        "astro.config.mjs": "",
        "public/i.png": "",
        "src/content/docs/later.md": B,
        "src/content/docs/a.md": """![x](/i.png) [x](later.md#a--b)
[x](/later/)
[x](later.md#a-b)
[x](/gone/)
[x](later.md#gone)
![x](gone.png)
""",
    },
}


def repository(folder, files, origin=""):
    write_site(folder, files)
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=folder, check=True)
    if origin:
        subprocess.run(["git", "remote", "add", "origin", origin], cwd=folder, check=True)


def places(result, is_meant):
    return sorted((row["source"], row["line"]) for row in result.rows if is_meant(row))


def broken(result):
    return sorted(row["url"] for row in result.rows if row["verdict"].startswith("broken"))


@pytest.mark.parametrize("name", PROJECTS)
@pytest.mark.parametrize("whole", [True, False])
def test_dead_links_are_found_at_their_lines_and_no_others(crawl, tmp_path, name, whole):
    files = PROJECTS[name]
    as_on_windows = {path: f"\ufeff{text}".replace("\n", "\r\n") for path, text in files.items()}
    repository(tmp_path, files if whole else as_on_windows)
    path = next(each for each in files if re.search(r"\ba\.mdx?$", each))
    result = crawl("linkcheck", "." if whole else path)
    lines = [*enumerate(files[path].splitlines(), 1)]
    dead = [(f"/{path}", n) for n, line in lines if "gone" in line]
    unbuilt = [
        n for n, line in lines if "later" in line and line.count("](") == 1 and "gone" not in line
    ]
    unbuilt = [(f"/{path}", n) for n in unbuilt if "_url" not in lines[n - 1][1]]
    assert places(result, lambda row: row["verdict"].startswith("broken")) == dead
    assert places(result, lambda row: row["reason"] == "needs-build") == unbuilt
    assert (result.status, result.stderr.count(f"{name} (")) == (1, 1)
    assert (f"{len(unbuilt)} needs-build (" in result.stderr) == bool(unbuilt)


@pytest.mark.parametrize(
    "files",
    [
        {"book.toml": "[preprocessor.spec]", "src/a.md": "[x](items.fn) [x](gone.md)"},
        {"en/mkdocs.yml": "a: b", "en/docs/i.png": "", "de/docs/a.md": "![x](/i.png) [x](gone.md)"},
        {
            "docusaurus.config.js": "",
            "src/pages/help.js": "",
            "docs/a.md": "[x](/help) [x](gone.md)",
        },
        {
            "myst.yml": "a: b",
            "b.md": "# Far\n#| label: fig",
            "a.md": "[](#far) [](#fig) [x](gone.md)",
        },
        {"myst.yml": "a: b", "a.md": "[x](gone.md)\n```{figure} https://a.test/i.png\n```"},
        {"_config.yml": "repo: https://a.test", "a.md": "[x]({{ site.repo }}/1) [x](gone.md)"},
        {"hugo.toml": "", "content/a.md": "[x](#a-1) [x](gone.md)\n# A\n`A`\n: term"},
        {
            "index.html": "<p>",
            "_config.yml": "",
            "_layouts/default.html": "",
            "a.md": "[x](gone.md)",
        },
        {
            "docusaurus.config.js": "",
            ".gitignore": "/static/api/*",
            "static/i.png": "",
            "docs/a.md": "[x](pathname:///api/v7/Model.html#query) [x](gone.md)",
        },
        {
            "site/hugo.toml": '[[module.mounts]]\nsource = "../geps"\ntarget = "content/geps"',
            "site/layouts/index.redirects": "/api/*  https://a.test/:splat",
            "site/content/a.md": "[x](/geps/one/#b) [x](/api/c.html) [x](gone.md)",
            "geps/one/index.md": "## B\n[x](/a/)",
        },
        {"book.toml": "", "src/d/README.md": "", "src/a.md": "[x](d/index.md) [x](gone.md)"},
        {
            ".eleventy.js": "",
            "a.md": "{% set code %}\n<img src=x.png>\n{% endset %}\n\n[x](gone.md)",
        },
        {
            "docusaurus.config.js": "versions: {current: {path: 'v7'}, '6.x': {label: 'a', path: 'v6'}}",
            "versioned_docs/version-6.x/b.md": "## Old",
            "docs/b.md": "## New",
            "docs/a.md": "[x](/docs/v6/b/#old) [x](/docs/v7/b#new) [x](gone.md)",
        },
        {"_config.yml": "", "a.md": "## One -- two\n[x](#one--two) [x](gone.md)"},
        {"mkdocs.yml": "a: b", "docs/a.md": "## Android {: wide}\n[x](#android) [x](gone.md)"},
        {
            "astro.config.mjs": "",
            "src/pages/docs/[...slug].astro": "",
            "src/content/docs/a.md": "[x](/docs/made) [x](gone.md)",
        },
        {"index.html": "<script>$docsify = {}", "b.md": "", "d/a.md": "[x](b.md) [x](gone.md)"},
    ],
)
def test_what_a_generator_or_its_plugins_may_serve_is_not_broken(crawl, tmp_path, files):
    repository(tmp_path, files)
    assert [url.rpartition("/")[2] for url in broken(crawl("linkcheck", "."))] == ["gone.md"]


def test_the_last_line_gives_the_build_and_our_command(crawl, tmp_path):
    repository(tmp_path, PROJECTS["docusaurus"])
    advice = (
        "1 needs-build (npx docusaurus build in website, then crawlerproj linkcheck website/build)"
    )
    assert advice in crawl("linkcheck", "docs").stderr.splitlines()[-1]


def test_a_config_beside_the_folder_is_found_without_git(crawl, tmp_path):
    write_site(tmp_path, {"mkdocs.yml": "a: b", "docs/b.md": B, "docs/a.md": "[x](b.md#a-b)"})
    result = crawl("linkcheck", "docs")
    assert (result.status, "mkdocs (mkdocs.yml) governs 2 files in docs" in result.stderr) == (
        0,
        True,
    )


def test_other_files_keep_githubs_rules_also_for_the_generators_pages(crawl, tmp_path):
    readme = "[x](docs/b.md#a--b) [x](docs/b) [x](docs/b.md#gone)"
    repository(tmp_path, {"mkdocs.yml": "a: b", "docs/b.md": B, "README.md": readme})
    assert broken(crawl("linkcheck", ".")) == ["/docs/b", "/docs/b.md#gone"]


@pytest.mark.parametrize(
    ("dialect", "expected"), [("github", ["/b", "/b.md#a-b"]), ("vitepress", [])]
)
def test_a_dialect_that_is_named_needs_no_config(crawl, tmp_path, dialect, expected):
    write_site(tmp_path, {"a.md": "[x](./b) [x](b.md#a-b)", "b.md": B})
    assert broken(crawl("linkcheck", ".", "--dialect", dialect)) == expected


@pytest.mark.parametrize("config", ["a: [", "- a list", "\t" + "[" * 5000])
def test_a_config_that_cannot_be_read_is_named_and_counts_as_a_marker(crawl, tmp_path, config):
    write_site(
        tmp_path, {"mkdocs.yml": config, "docs/b.md": B, "docs/a.md": "[x](../b/) [x](gone.md)"}
    )
    result = crawl("linkcheck", ".")
    assert result.stderr.count("cannot read mkdocs.yml") == 1
    assert (broken(result), result.summary["unchecked"]) == (["/docs/gone.md"], {"needs-build": 1})


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "vitepress",
            "[x](./B#A-B) [x](/B.html) ![x](/I.svg) [x](./b#a-b)",
            "[x](./b#a-b) [x](/b.html) ![x](/i.svg) [x](./b#a-b)",
        ),
        (
            "mkdocs",
            "!!! note\n\n    [x](B.md) [x](../B/) [x](#A_B)\n\n# A & B",
            "!!! note\n\n    [x](b.md) [x](../b/) [x](#a-b)\n\n# A & B",
        ),
        ("Astro", "[x](later.md#a-b) [x](/Later/)", "[x](later.md#a-b) [x](/Later/)"),
    ],
)
def test_fix_keeps_the_dialects_forms(crawl, tmp_path, name, before, after):
    path = next(each for each in PROJECTS[name] if each.endswith("/a.md"))
    repository(tmp_path, PROJECTS[name] | {path: before})
    assert crawl("linkcheck", ".", "--fix").status == 0
    assert (tmp_path / path).read_text() == after


def test_githubs_own_rules(crawl, tmp_path):
    own = "https://github.com/own/repo/blob"
    readme = f"""## Flow\n## Area m²\n[x](#Flow) [x](#area-m) [x](../../archive/main.zip)
[x](../../../../other/repo) [x](secret.txt) [x](src#x) [x](src) [x](n.ipynb#Html-Head)
[x]({own}/HEAD/gone.md) [x]({own}/HEAD/README.md#flow) [x]({own}/old/gone.md)
[x]({own}/HEAD/src%2Fa.c)"""
    notebook = '{"cells": [{"cell_type": "markdown", "source": "<h2>Html Head</h2>"}]}'
    files = {"README.md": readme, ".gitignore": "secret.txt", "secret.txt": "", "src/a.c": ""}
    files |= {"n.ipynb": notebook, "vendor/a/README.md": "[x](gone.md)"}
    repository(tmp_path, files, "git@github.com:own/repo.git")
    result = crawl("linkcheck", ".")
    assert broken(result) == ["/gone.md", "/secret.txt", "/src#x"]
    assert result.summary["unchecked"] == {"out-of-scope": 3, "vendored": 1}
    assert broken(crawl("linkcheck", "vendor")) == ["/vendor/a/gone.md"]


def test_a_dangling_symbolic_link_says_where_it_leads(crawl, tmp_path):
    write_site(tmp_path, {"a.md": ""})
    (tmp_path / "b.md").symlink_to("nowhere.md")
    assert "a symbolic link to nowhere.md" in crawl("linkcheck", ".").stderr


PIECES = [
    "```",
    "```{note}",
    ":::",
    "    ",
    "\n",
    "\r\n",
    "!!! a\n",
    "<Tab a='b'>",
    "</Tab>",
    "{{",
    "}}",
    "{%",
    "%}",
]
PIECES += ["{/*", "*/}", "# é", "[x](a.md)", "[r]: a.md", "[r]", "`", "% ", "<div markdown>", "> "]


@given(
    st.sampled_from([*DIALECTS, "other"]),
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
)
def test_a_link_keeps_its_place_whatever_surrounds_it(dialect, text):
    spans = editable(text, f"text/markdown; variant={dialect}")[1]
    assert all(text[each.start : each.end] == "a.md" for each in spans if each.written == "a.md")


HUGO = {"hugo.toml": "title = 'x'"}
SPHINX = {"conf.py": "extensions = ['myst_parser', 'sphinx.ext.intersphinx']"}


@pytest.mark.parametrize(
    ("files", "broken"),
    [
        (
            {
                ".vitepress/config.ts": "markdown: {anchor: {slugify: s => s}}",
                "a.md": "## Shared Getters\n## 你好 %{#hi}%\n[x](#Shared-Getters) [x](#hi) [x](#gone)",
            },
            ["#gone"],
        ),
        (
            {
                ".vitepress/config.ts": "sidebar: [{base: '/guide/', items: []}]",
                "a.md": "[x](/a) [x](/guide/a)",
            },
            ["/guide/a"],
        ),
        (
            {
                **HUGO,
                "content/d/what's new.md": "---\naliases: [old]\n---\na[^n]\n\n[^n]: b",
                "content/d/b/index.md": "---\nslug: nice\n---",
                "content/d/b/i.png": "",
                "content/a.md": "[x](/d/whats-new/#fn:1) [x](/d/old/) ![x](/d/nice/i.png)",
            },
            [],
        ),
        ({"hugo.toml": "disablePathToLower = true", "content/MyPage.md": "[x](/MyPage/)"}, []),
        (
            {
                **SPHINX,
                "pic.png": "",
                "a.md": "[x](label) {ref}`genindex` {doc}`gone`\n\n```{image} pic.*\n```",
            },
            ["/gone"],
        ),
        (
            {
                "mkdocs.yml": "site_name: x",
                "docs/a.md": "## 日本\n## 中文\n##Tight\n## std::vec::push\n[x](#_2) [x](#tight) [x](#gone)",
                "docs/shared/page.md": "[x](lost.md)",
                "docs/shared/part.md": "[x](elsewhere.md)",
                "docs/b.md": '--8<-- "docs/shared/part.md"',
            },
            ["#gone", "/lost.md"],
        ),
        (
            {
                "docusaurus.config.js": "staticDirectories: ['static', 'public']",
                "public/p.png": "",
                "docs/a.mdx": "![x](/p.png) <img src={require('./gone.png').default} />",
            },
            ["/gone.png"],
        ),
        (
            {
                ".vitepress/config.ts": "",
                "d/index.md": "",
                "d/a.md": "[x](./index) [x](index.html)",
            },
            [],
        ),
        (
            {
                "conf.py": "extensions = ['myst_parser', 'sphinx.ext.autodoc']",
                "a.md": "[](#Spawner) [](#get_user) [x](#gone)\n```{literalinclude} ../site/x.py\n```",
            },
            ["#gone"],
        ),
        ({"book.toml": "[output.pandoc]", "src/a.md": "[x](b.pdf) ![x](b.png)"}, ["/b.png"]),
        ({"book.toml": "[output.html]", "src/a.md": "[x](b.pdf)"}, ["/b.pdf"]),
        ({"mkdocs.yml": "site_name: x", "docs/a.md": "[x](img/favicon.ico)"}, []),
        (
            {
                **HUGO,
                "content/stub.md": "---\nuntranslated: 1\n---\n\n<!-- Leave it. -->\n",
                "content/list.html": "---\na: b\n---\n{{< logs >}}",
                "content/plain.html": "---\na: b\n---\n<p>Text",
                "content/a.md": "[x](/stub/#x) [x](/list/#x) [x](/plain/#gone)",
            },
            ["#gone"],
        ),
        (
            {
                "mkdocs.yml": "hooks: [h.py]\nnav:\n- A: guide/\n- B: api/",
                "docs/api/index.md": "",
                "docs/guide/index.md": "",
                "docs/guide/a.md": "[x](gone.md) [x](../api/made.md)",
            },
            ["/gone.md"],
        ),
        (
            {
                ".vitepress/config.ts": "",
                "a.md": "# {{ $page.title }}\n[x](#page-title) [x](#gone)",
            },
            ["#gone"],
        ),
        (
            {
                "_config.yml": "collections:\n  licenses:\n    permalink: /licenses/:path/",
                "_licenses/gpl-3.0.txt": "---\ntitle: GPL\n---\n",
                "a.md": "[x](/licenses/gpl-3.0/) [x](/licenses/gone/)",
            },
            ["/gone/"],
        ),
        (
            {
                "hugo.toml": "[permalinks]\nblog = '/blog/:year/:slug/'",
                "content/blog/2021-01-05.md": '---\ntitle: "What\'s New"\n---\nText',
                "content/d/a.md": "---\naliases: [../old]\n---\n[x](/blog/2021/whats-new/) ![x](gone.png)",
            },
            ["/gone.png"],
        ),
        (
            {
                ".vitepress/config.ts": "",
                "netlify.toml": '[[redirects]]\nfrom = "/play/*"',
                "a.md": "[x](/play) [x](/play/) [x](/player)",
            },
            ["/player"],
        ),
        ({"conf.py": "'myst_nb'", "b.Rmd": "(b/label)=\n# B", "a.md": "[](b/label)"}, []),
        ({"book.toml": "", "src/a.md": "[x]({{#API_URL}}/a.html) [x](#gone)"}, ["#gone"]),
        ({"book.toml": "", "src/a.md": "Smart pointer\n  : Text [x](#smart-pointer)"}, []),
        ({"zensical.yml": "site_name: x", "docs/a.md": "## A & B\n[x](#a-b)"}, []),
        ({"next.config.js": "", "guide.md": "", "README.md": "[x](Guide.md)"}, ["/Guide.md"]),
    ],
)
def test_the_settings_and_habits_of_real_sites(crawl, tmp_path, files, broken):
    rows = crawl("linkcheck", write_site(tmp_path / "site", files)).rows
    found = [row["url"] for row in rows if row["verdict"].startswith("broken")]
    assert len(found) == len(broken) and all(map(str.endswith, found, broken)), found
