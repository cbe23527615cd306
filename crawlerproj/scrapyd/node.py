"""The scrapyd nodes that scrapy.cfg names, and their API, with a deadline on each call."""

import configparser
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NoReturn
from urllib.parse import quote, urlsplit

import requests
from scrapyd_client import ScrapydClient
from scrapyd_client.exceptions import ErrorResponse, MalformedResponse
from scrapyd_client.utils import get_config

import crawlerproj
from crawlerproj.arguments.declare import unknown
from crawlerproj.errors import ArgumentError, RunError, describe

_REPLY_SECONDS = 120
_CHUNK_BYTES = 64 * 1024
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LOCAL_URL = "http://127.0.0.1:6800/"
_BAD_REPLY_ERRORS = (MalformedResponse, requests.JSONDecodeError, KeyError, TypeError, RuntimeError)


class UnreachableError(RunError):
    """No scrapyd answered."""


class RefusedError(RunError):
    """scrapyd answered with an error."""


@dataclass(frozen=True)
class Target:
    url: str
    project: str = "crawlerproj"
    username: str | None = None
    password: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise ArgumentError("a target's URL cannot hold a password; put it in ~/.scrapy.cfg")
        with suppress(ValueError):
            parts = urlsplit(self.url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return
        raise ArgumentError(f"target {self.url} is not an http or https URL")


class Node:
    def __init__(self, target: Target) -> None:
        self.url = target.url.rstrip("/")
        self.project = target.project
        self._client = ScrapydClient(self.url, target.username, target.password)
        if (auth := self._client.auth) is not None:
            # scrapyd compares UTF-8, and requests would send Latin-1.
            self._client.auth = (auth.username.encode(), auth.password.encode())
        if (host := urlsplit(self.url).hostname) in _LOOPBACK:
            # A proxy that is set for the crawls cannot reach this machine's own scrapyd.
            exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
            os.environ["no_proxy"] = f"{exempt},{host}"

    def schedule(self, spider: str, job: str, fields: Sequence[tuple[str, str]]) -> None:
        with self._calling():
            if self.project not in self._client.projects():
                raise RunError(f"{self.url} has no project {self.project}; run 'make deploy'")
            self._client.schedule(self.project, spider, [("jobid", job), *fields])

    def is_unfinished(self, job: str) -> bool:
        with self._calling():
            return self._client.status(job, self.project)["currstate"] in ("pending", "running")

    def cancel(self, job: str) -> None:
        with self._calling():
            self._client.cancel(self.project, job)

    def deploy(self, egg: bytes, built: int) -> tuple[str, int]:
        """Returns the egg's version, and the number of spiders that the node found in it."""
        version = self._next_version(built)
        try:
            return version, self._upload(egg, version)
        except RefusedError:
            # scrapyd keeps an egg that it could not load, and would start every job from it.
            with suppress(RefusedError), self._calling():
                self._client.delversion(self.project, version)
            raise

    def url_of(self, file: PurePosixPath) -> str:
        return f"{self.url}/logs/{quote(str(file))}"

    def has(self, file: PurePosixPath) -> bool:
        with self._calling():
            return requests.head(self.url_of(file), auth=self._client.auth).ok

    def read(self, file: PurePosixPath) -> Iterator[bytes]:
        """A file under logs_dir, in pieces. A missing one is empty."""
        with self._calling():
            reply = requests.get(self.url_of(file), auth=self._client.auth, stream=True)
        with reply:
            if reply.status_code == requests.codes.not_found:
                return
            if not reply.ok:
                raise RunError(f"cannot read {self.url_of(file)}: status {reply.status_code}")
            pieces = reply.iter_content(_CHUNK_BYTES)
            while True:
                with self._calling():
                    piece = next(pieces, None)
                if piece is None:
                    return
                yield piece

    def _next_version(self, built: int) -> str:
        """A Unix time, as scrapyd-deploy's versions are. Jobs run from the one that sorts last."""
        with self._calling():
            current = ["0", *self._client.versions(self.project)][-1]
        if current.isdecimal():
            return str(max(built, int(current) + 1))
        if current < str(built):
            return str(built)
        raise RunError(
            f"{self.url} would go on running version {current}, which sorts after {built}; "
            "remove it with delversion.json"
        )

    def _upload(self, egg: bytes, version: str) -> int:
        """scrapyd-deploy is not used, because it exits 0 when the node refuses the egg."""
        with self._calling():
            reply = requests.post(
                f"{self.url}/addversion.json",
                data={"project": self.project, "version": version},
                files={"egg": ("project.egg", egg)},
                auth=self._client.auth,
            )
            if not reply.ok:
                raise MalformedResponse(reply.text)
            if (answer := reply.json())["status"] != "ok":
                raise ErrorResponse(answer["message"])
            return int(answer["spiders"])

    @contextmanager
    def _calling(self) -> Iterator[None]:
        # scrapyd-client takes no timeout.
        signal.signal(signal.SIGALRM, self._give_up)
        signal.alarm(_REPLY_SECONDS)
        try:
            yield
        except ErrorResponse as error:
            cause = str(error).strip().rpartition("\n")[2]  # It may be a whole traceback.
            raise RefusedError(f"scrapyd at {self.url} says: {cause}") from None
        except _BAD_REPLY_ERRORS as error:
            if str(error) == "Unauthorized":
                raise RunError(
                    f"scrapyd at {self.url} wants a password, or another one; "
                    "set the target's username and password in ~/.scrapy.cfg"
                ) from None
            raise self._unreachable("the reply is not scrapyd's") from None
        except requests.RequestException as error:
            raise self._unreachable(_first_cause(error)) from None
        finally:
            signal.alarm(0)

    def _give_up(self, *_: object) -> NoReturn:
        raise self._unreachable(f"no reply in {_REPLY_SECONDS} s")

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"cannot reach scrapyd at {self.url} ({cause}); start it with 'make scrapyd'"
        )


def find_target(name_or_url: str) -> Target:
    """A bare URL gets no password from scrapy.cfg, because that one was meant for other nodes."""
    if "://" in name_or_url:
        return _with_local_login(Target(name_or_url))
    if name_or_url not in (sections := _deploy_sections()):
        raise unknown("target", name_or_url, sections)
    keys = sections[name_or_url].keys() & {"url", "project", "username", "password"}
    return _with_local_login(Target(**{key: sections[name_or_url][key] for key in keys}))


def _with_local_login(target: Target) -> Target:
    """Adds the password that start-scrapyd generated, if the target is this clone's own node."""
    parts = urlsplit(target.url)
    if target.username is not None or parts.hostname not in _LOOPBACK:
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


def _deploy_sections() -> dict[str, dict[str, str]]:
    """Reads scrapy.cfg as scrapyd-deploy does."""
    try:
        config = get_config()
        shared = {"url": _LOCAL_URL, **(config["deploy"] if config.has_section("deploy") else {})}
        sections = [each for each in config.sections() if each.startswith("deploy:")]
        named = {each.removeprefix("deploy:"): {**shared, **config[each]} for each in sections}
    # The parser's own messages quote the line, which may be a password.
    except configparser.InterpolationError as error:
        raise RunError(f"scrapy.cfg: write % as %% in {error.option}") from None
    except (configparser.Error, UnicodeError) as error:
        kind = type(error).__name__
        raise RunError(f"scrapy.cfg or ~/.scrapy.cfg is not valid: {kind}") from None
    return {"default": shared, **named}


def _first_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return describe(error)
