"""What a folder's own files say of where it is served. These run in a parser process."""

from crawlerproj.inputs.sitemap import locations
from crawlerproj.inputs.source import Source
from crawlerproj.rules.links import base_url, checkable, stub_of, targets
from crawlerproj.rules.urls import LinkResolver

PageClues = tuple[str, list[str], list[str], bool]


def clues(page: Source) -> PageClues:
    """The URL that the page gives itself, its links, what it loads, and whether it is a stub.

    Relative links would work under any prefix, so they are left out.
    """
    tree, resolver = page.tree, LinkResolver(base_url(page.tree, page.url))

    def urls(selector: str, attribute: str, starts: tuple[str, ...]) -> list[str]:
        written = ((node.attrs.get(attribute) or "").strip() for node in tree.css(selector))
        found = checkable(resolver.resolve(each) for each in written if each.startswith(starts))
        return [*targets(found)]

    own = urls("link[rel~=canonical i]", "href", ("http", "/"))
    own += urls("meta[property='og:url']", "content", ("http", "/"))
    loaded = urls("script", "src", ("/",))
    loaded += urls("link[rel*=load], link[rel~=stylesheet]", "href", ("/",))
    loaded = [url for url in loaded if url.split("/")[:3] == page.url.split("/")[:3]]
    links = urls("[href]", "href", ("http", "/")) + urls("[src]", "src", ("http", "/"))
    return own[0] if own else "", links, loaded, stub_of(tree) is not None


def sitemap_urls(sitemap: Source) -> list[str]:
    try:
        return [each.url for each in locations(sitemap.body) or ()]
    except ValueError:
        return []
