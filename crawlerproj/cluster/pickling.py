"""Pickles what passes between the coordinator and a replica."""

import pickle
from io import BytesIO
from typing import Any

from scrapy.http import Response

from crawlerproj.errors import RunError

_spider: object = None


def dumps(value: object, spider: object) -> bytes:
    """A request holds methods of the spider. They arrive as those of the other side's spider."""
    pickler = _Pickler(data := BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.spider = spider
    try:
        pickler.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise RunError(f"a cluster can pass on plain data only: {error}") from None
    return data.getvalue()


def loads(data: bytes, spider: object) -> Any:
    global _spider
    _spider = spider
    return pickle.loads(data)


class _Pickler(pickle.Pickler):
    spider: object

    def reducer_override(self, value: object) -> Any:
        if value is self.spider:
            return _own_spider, ()
        if isinstance(value, Response):
            # This leaves out what a response has cached, such as its selector.
            return _response, (type(value), _attributes(value))
        return NotImplemented


def _attributes(response: Response) -> dict[str, Any]:
    """Asking a page for its encoding would decode it."""
    return {name: getattr(response, name) for name in Response.attributes}


def _own_spider() -> object:
    return _spider


def _response(kind: type[Response], attributes: dict[str, Any]) -> Response:
    return kind(**attributes)
