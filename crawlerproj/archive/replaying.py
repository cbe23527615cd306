"""Opens an archive folder, or anyone's WARC file, without changing it."""

from collections.abc import Callable
from pathlib import Path

from scrapy.settings import BaseSettings

from crawlerproj.archive.catalog import Catalog
from crawlerproj.archive.folder import Folder
from crawlerproj.archive.warc_file import WarcFile
from crawlerproj.errors import RunError, describe
from crawlerproj.net.resolver import Lookup, Resolver
from crawlerproj.outcomes import FetchError, Reason


class Replaying:
    def __init__(self, path: Path, settings: BaseSettings, warn: Callable[[str], None]) -> None:
        self.catalog = Catalog(warn, accepts_compression=settings.getbool("COMPRESSION_ENABLED"))
        _fill(self.catalog, path)

    async def lookup(self, host: str, resolver: Resolver) -> Lookup:
        if (lookup := self.catalog.lookup(host)) is None:
            raise FetchError(Reason.NOT_ARCHIVED, f"no address for {host}")
        return lookup


def _fill(catalog: Catalog, path: Path) -> None:
    if path.is_dir():
        for _, file in Folder.for_reading(path).files(repair=False):
            catalog.add(file)
        return
    file = WarcFile(path, is_ours=False)
    try:
        file.scan()
    except OSError as error:
        raise RunError(f"cannot read {path}: {describe(error)}") from None
    if not file.listings:
        raise RunError(f"{path} is not a WARC file with a response in it")
    catalog.add(file)
