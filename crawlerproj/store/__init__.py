"""Containers for what grows with a crawl. Each is a plain one in memory until it is large."""
