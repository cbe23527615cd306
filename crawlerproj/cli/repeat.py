"""The command that repeats a run as it was steered: quoted for a shell, and with no secret."""

import re
import shlex
from argparse import Namespace

from crawlerproj.cli.options import flag_of
from crawlerproj.rules.credential_names import is_credential_name
from crawlerproj.rules.urls import MASK
from crawlerproj.ui.steering import Steering

_HOLDS_FIELDS = re.compile("headers|login_data", re.IGNORECASE)
_USERINFO = re.compile(r"(//|(?<!\S)(?=[^\s/@]+:[^/]))[^\s/]+@")


def repeat_command(steering: Steering, options: Namespace, *, is_console: bool) -> str:
    given = {name: _hidden(name, text) for name, text in options.spargs.items()}
    if given.pop("interactive", None) is None:  # A setting or the config file asked for it.
        given["interactive"] = "false"
    words = [*(["crawlerproj"] if is_console else ["scrapy", "crawl"]), steering.run.name]
    for name, text in (given | steering.changes()).items():
        words += [f"{flag_of(name)}={text}"] if is_console else ["-a", f"{name}={text}"]
    for name, _, text in (each.partition("=") for each in options.set):
        words += ["-s", f"{name}={MASK if is_credential_name(name) else _hidden(name, text)}"]
    for name in ("output", "overwrite_output"):
        words += [f"{flag_of(name)}={_hidden(name, uri)}" for uri in getattr(options, name) or ()]
    return " ".join(map(_quoted, steering.run.secrets.masked(words)))


def _hidden(name: str, text: str) -> str:
    """A secret that is too short to be masked by its value is found by its place."""
    if text.lstrip().startswith("{") and _HOLDS_FIELDS.search(name + text):
        return MASK
    if _HOLDS_FIELDS.search(name) and not text.startswith("@"):
        return re.sub(r"(?m)^(.*?(?:: ?|=)).+", rf"\1{MASK}", text)
    return text if name == "pattern" else _USERINFO.sub(rf"\1{MASK}@", text)


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape").decode("latin-1")
    return "$'" + data.encode("unicode_escape").decode().replace("'", r"\'") + "'"
