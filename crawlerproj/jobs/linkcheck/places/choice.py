from scrapy.crawler import Crawler

from crawlerproj.arguments.file_lists import Listed
from crawlerproj.arguments.linkcheck import LinkcheckArguments
from crawlerproj.crawl.scope import Scope
from crawlerproj.errors import RunError
from crawlerproj.jobs.linkcheck.places.built import BuiltSite, lists_all_pages, names_a_start
from crawlerproj.jobs.linkcheck.places.directory import DirectorySite
from crawlerproj.jobs.linkcheck.places.live import Place
from crawlerproj.jobs.linkcheck.places.mount import Mount
from crawlerproj.jobs.linkcheck.places.source_files import SourceFiles
from crawlerproj.reports.summary import counted
from crawlerproj.run.status import run_of


def place_for(crawler: Crawler, given: LinkcheckArguments, scope: Scope) -> Place:
    if given.files:
        files = SourceFiles(crawler, given, scope, given.files)
        if not files.names:
            raise RunError(f"{given.subject} holds no Markdown file or notebook")
        return files
    if given.directory is None:
        return Place(crawler, given, scope)
    site = DirectorySite(given.directory, given.max_bytes, Mount(run_of(crawler).nonce))
    if not (names_a_start(given, site) or lists_all_pages(given, site)):
        tree = SourceFiles(crawler, given, scope, [Listed(str(given.directory))])
        if tree.names:
            count = counted(
                len(tree.starts()), "Markdown file or notebook", "Markdown files and notebooks"
            )
            tree.run.say(
                f"{given.directory} has no index.html, so it is checked as a source tree of {count}"
            )
            return tree
    return BuiltSite(crawler, given, scope, site)
