"""What can be known to be wrong with a job before it is sent."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from crawlerproj.arguments.shared import Arguments
from crawlerproj.errors import ArgumentError
from crawlerproj.rules.credential_names import is_credential_name

_USE_A_FILE = "scrapyd logs a job's arguments; put headers in a file on the node, and give -H @FILE"


_NAME_IN_JSON = re.compile(r'"([^"]*)"\s*:')


def check_job(
    declared: type[Arguments], values: Mapping[str, str], scrapy_options: Sequence[str]
) -> None:
    pairs = (option.removeprefix("--set=").partition("=") for option in scrapy_options)
    settings = {name: value for name, _, value in pairs}
    for headers in (values.get("headers"), settings.get("CRAWLERPROJ_HEADERS")):
        if headers and not headers.startswith("@"):
            raise ArgumentError(_USE_A_FILE)
    if any(
        map(is_credential_name, _NAME_IN_JSON.findall(settings.get("DEFAULT_REQUEST_HEADERS", "")))
    ):
        raise ArgumentError(_USE_A_FILE)
    if not values.get("login_data", "@").startswith("@"):
        raise ArgumentError("scrapyd logs a job's arguments; give login_data=@FILE, on the node")
    if "headers" in values.get("hosts", ""):
        raise ArgumentError(
            "scrapyd logs a job's arguments; put hosts in a file on the node, and name it by config"
        )
    words = {name: value.split() for name, value in values.items()}
    if any("-" in words.get(name, ()) for name in ("file", "files") if name in declared.options()):
        raise ArgumentError("a job has no standard input; name a file on the node")
    declared.check_names(values)
    # Files after an @ and the config file are on the node, and cannot be read here.
    lists = {name for name, option in declared.options().items() if option.separator}
    remote = {name for name in lists & set(words) if any(word[0] == "@" for word in words[name])}
    if "config" in values or remote & {"files", "login_data"}:
        return
    arguments = declared.parse({name: values[name] for name in values.keys() - remote})
    for url in arguments.start_urls:
        with suppress(ValueError):
            if "@" in urlsplit(url if "//" in url else f"//{url}").netloc:
                raise ArgumentError(f"a URL holds credentials, and {_USE_A_FILE}")
