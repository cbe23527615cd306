"""Scrapy's feed exports, with fixed columns, safe cells, valid appends and loud failures."""
