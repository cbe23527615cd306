"""Six Scrapy spiders that tell you what is on a site and what is broken there."""

__version__ = "0.2.0"
