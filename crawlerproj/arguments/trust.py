"""What a config file may say that nobody has named. It may have come with a pull request."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from crawlerproj.arguments import values
from crawlerproj.arguments.declare import Option
from crawlerproj.arguments.file_lists import listed_files
from crawlerproj.rules.addresses import Reach, is_address, reach_of
from crawlerproj.rules.credential_names import is_credential_name
from crawlerproj.rules.urls import credentials, has_scheme, split_url

_POWERS = {
    **dict.fromkeys(("login", "login_data"), "logs in"),
    "cookies": "sends cookies",
    **dict.fromkeys(("client_cert", "client_key"), "sends a certificate"),
    "allow_private": "allows private addresses",
    "allow_actions": "allows links that may change a site",
}
_STARTS = ("start", "urls", "root", "url", "file", "files")
_SENT_TO_THE_STARTS = ("headers", "cookies", "client_cert")
# A cluster can run code on this machine.
_LOCAL_CLUSTER = re.compile(r"auto|none|(?:localhost|127(?:\.[0-9]+){3}):[0-9]+")
_OF_OTHER_TOOLS = (".git", "node_modules")


def overreach(
    name: str, text: str, option: Option, spider: str, given: Mapping[str, object]
) -> str:
    """What the key would do that only a named file may, or nothing. Its folder is the current one.

    `given` has the arguments that the user gave.
    """
    if option.separator == "\n" and (variable := values.VARIABLE.search(text)):
        return f"needs the environment variable {variable[1]}"
    if name in _POWERS and text.strip().lower() not in ("", "false"):
        return _POWERS[name]
    if name == "hosts":  # Under a spider's table it is JSON, which may hold any header.
        return "sends credentials" if "\\" in text or "headers" in text else ""
    if name == "headers":
        names = (line.partition(":")[0] for line in values.lines_of(text))
        is_secret = text.startswith("@") or any(map(is_credential_name, names))
        return "sends credentials" if is_secret else ""
    if name == "cluster" and not _LOCAL_CLUSTER.fullmatch(text):
        return "names another machine"
    for path in _paths_in(text, option):
        if stray := _stray(values.expand_path(path, spider)):
            return f"leads outside its folder or into .git, by {stray}"
    has_credentials = any(map(given.get, _SENT_TO_THE_STARTS))
    if name == "verify_tls" and text.lower() == "false" and (has_credentials or given.get("login")):
        return "would send your credentials to an unchecked server"
    urls = _urls_in(text, option) if name in _STARTS else []
    if has_credentials and (urls or name in ("url", "file")):
        return "chooses who gets your credentials"
    for url in urls:
        with suppress(ValueError):
            if credentials(url):
                return "logs in"
            if is_address(host := split_url(url)[0].host) and reach_of(host) is Reach.LINK_LOCAL:
                return _POWERS["allow_private"]
    return ""


def _paths_in(text: str, option: Option) -> Iterator[Path]:
    """A list comes before the files that it names, so that no line of a foreign file is read."""
    with suppress(ValueError):  # The argument's own parser reports the fault.
        if option.parse is values.path:
            yield values.path(text)
        elif option.separator:
            yield from (
                values.path(word[1:]) for word in values.words(text) if word[1:] and word[0] == "@"
            )
        if option.parse is listed_files:
            yield from (Path(each.name) for each in listed_files(text) if not each.is_url)


def _urls_in(text: str, option: Option) -> list[str]:
    with suppress(ValueError):
        if option.parse is listed_files:
            return [each.name for each in listed_files(text) if each.is_url]
    return [word for word in text.split() if has_scheme(word)]


@cache  # The console command parses its arguments twice.
def _stray(path: Path) -> Path | None:
    """The path if it leaves the current folder, or else a symbolic link below it that does."""
    if _leaves(path):
        return path
    seen, folders = set[str](), [os.path.realpath(path)]
    while folders:
        seen.add(folder := folders.pop())
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink() and _leaves(Path(entry.path)):
                    return Path(os.path.relpath(entry.path))
                if entry.is_dir() and not _is_a_tools(entry):
                    folders += {os.path.realpath(entry.path)} - seen
    return None


def _is_a_tools(folder: os.DirEntry[str]) -> bool:
    """A virtual environment links to its interpreter, and nothing in it is a document."""
    return folder.name in _OF_OTHER_TOOLS or Path(folder.path, "pyvenv.cfg").exists()


def _leaves(path: Path) -> bool:
    real, home = Path(os.path.realpath(path)), Path.cwd()
    if not real.is_relative_to(home):
        return True
    return ".git" in (part.lower() for part in real.relative_to(home).parts)
