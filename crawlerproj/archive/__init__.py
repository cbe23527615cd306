"""The WARC archive: journal of a crawl, and source of a replay."""
