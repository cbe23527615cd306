"""How a spider says where its methods run in a cluster."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

Method = Callable[..., Any]
AsyncMethod = Callable[..., Awaitable[Any]]


class Roles:
    """Each method that is named here is replaced, on its object, by one that runs in its place.

    Its arguments and its result are pickled. The coordinator and each replica name the same
    methods in the same order, so a number stands for one.
    """

    def __init__(
        self,
        *,
        job: Method | None = None,
        at_host: Method,
        at_coordinator: Method | None = None,
        note: Method | None = None,
        everywhere: Method,
    ) -> None:
        """Each gets a method's number and its arguments. None leaves such methods as they are."""
        self._job, self._at_host, self._at_coordinator = job, at_host, at_coordinator
        self._note, self._everywhere = note, everywhere
        self.methods: list[Method] = []
        """As they were."""

    def as_job(self, method: AsyncMethod) -> None:
        """A replica does it. Its first argument is a Hop or a Request."""
        self._replace(method, self._job)

    def at_host(self, method: AsyncMethod) -> None:
        """The replica that owns the host does it. Its first argument is a Hop or a Request."""
        self._replace(method, self._at_host)

    def at_coordinator(self, method: AsyncMethod) -> None:
        self._replace(method, self._at_coordinator)

    def as_note(self, method: Method) -> None:
        """The coordinator does it, and nobody waits for that."""
        self._replace(method, self._note)

    def everywhere(self, method: Method) -> None:
        """It changes what fetching depends on, so all repeat it before any later job."""
        self._replace(method, self._everywhere)

    def _replace(self, method: Any, stand_in: Method | None) -> None:
        if stand_in is not None:
            setattr(method.__self__, method.__name__, partial(stand_in, len(self.methods)))
        self.methods.append(method)
