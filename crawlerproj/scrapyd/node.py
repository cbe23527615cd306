"""One scrapyd node's API, with a deadline on each call and every fault put in one line."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import NoReturn
from urllib.parse import quote, urlsplit

import requests
from scrapyd_client import ScrapydClient
from scrapyd_client.exceptions import ErrorResponse, MalformedResponse

from crawlerproj.errors import RunError
from crawlerproj.scrapyd.targets import LOOPBACK, Target

_REPLY_SECONDS = 120
_CHUNK_BYTES = 64 * 1024


class UnreachableError(RunError):
    """No scrapyd answered."""


class RefusedError(RunError):
    """scrapyd answered with an error."""


class Node:
    def __init__(self, target: Target) -> None:
        self.url = target.url.rstrip("/")
        self.project = target.project
        self._client = ScrapydClient(self.url, target.username, target.password)
        if self._client.auth is not None:
            # scrapyd compares UTF-8, and requests would send Latin-1.
            auth = self._client.auth
            self._client.auth = (auth.username.encode(), auth.password.encode())
        if (host := urlsplit(self.url).hostname) in LOOPBACK:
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

    def versions(self) -> list[str]:
        """Jobs run from the last."""
        with self._calling():
            return list(self._client.versions(self.project))

    def upload(self, egg: bytes, version: str) -> int:
        """Returns the number of spiders. scrapyd-deploy would exit 0 on a refusal."""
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

    def withdraw(self, version: str) -> None:
        with suppress(RefusedError), self._calling():
            self._client.delversion(self.project, version)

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
        except (
            MalformedResponse,
            requests.JSONDecodeError,
            KeyError,
            TypeError,
            RuntimeError,
        ) as error:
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


def _first_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
