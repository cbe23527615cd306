"""The scrapyd nodes that scrapy.cfg names, read as scrapyd-deploy reads them."""

import configparser
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from scrapyd_client.utils import get_config

import crawlerproj
from crawlerproj.arguments.declare import unknown
from crawlerproj.errors import ArgumentError, RunError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROJECT = "crawlerproj"
_LOCAL_URL = "http://127.0.0.1:6800/"


@dataclass(frozen=True)
class Target:
    url: str
    project: str = _PROJECT
    username: str | None = None
    password: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise ArgumentError("a target's URL cannot hold a password; put it in ~/.scrapy.cfg")
        if not _is_web_url(self.url):
            raise ArgumentError(f"target {self.url} is not an http or https URL")


def find_target(name_or_url: str) -> Target:
    """A bare URL gets no password from scrapy.cfg: that one was meant for other nodes."""
    if "://" in name_or_url:
        return _with_local_login(Target(name_or_url))
    sections = _sections()
    if name_or_url not in sections:
        raise unknown("target", name_or_url, sections)
    keys = sections[name_or_url]
    target = Target(
        keys["url"],
        keys.get("project", _PROJECT),
        keys.get("username"),
        keys.get("password", ""),
    )
    return _with_local_login(target)


def _with_local_login(target: Target) -> Target:
    """The node of this clone has its password in a file. No other node is sent that one."""
    parts = urlsplit(target.url)
    if target.username is not None or parts.hostname not in LOOPBACK:
        return target
    clones = (Path.cwd(), *Path.cwd().parents, Path(crawlerproj.__file__).parents[1])
    for path in (clone / "var/scrapyd/scrapyd.conf" for clone in clones):
        config = configparser.ConfigParser()
        with suppress(configparser.Error, UnicodeError, KeyError):
            if config.read(path):
                config.read(Path.home() / ".scrapyd.conf")
                node = config["scrapyd"]
                if node["http_port"] == str(parts.port):
                    return replace(target, username=node["username"], password=node["password"])
    return target


def _sections() -> dict[str, dict[str, str]]:
    try:
        config = get_config()
        shared = {"url": _LOCAL_URL, **(config["deploy"] if config.has_section("deploy") else {})}
        named = {
            section.removeprefix("deploy:"): {**shared, **config[section]}
            for section in config.sections()
            if section.startswith("deploy:")
        }
    # The parser's own messages quote the line, which may be a password.
    except configparser.InterpolationError as error:
        raise RunError(f"scrapy.cfg: write % as %% in {error.option}") from None
    except (configparser.Error, UnicodeError) as error:
        raise RunError(
            f"scrapy.cfg or ~/.scrapy.cfg is not valid: {type(error).__name__}"
        ) from None
    return {"default": shared, **named}


def _is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
