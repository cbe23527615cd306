"""A user's downloader middleware and item pipeline that changes nothing."""

from typing import Any


class Idle:
    def process_request(self, request: Any) -> None:
        return None

    def process_response(self, request: Any, response: Any) -> Any:
        return response

    def process_item(self, item: Any) -> Any:
        return item
