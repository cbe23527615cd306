"""Pure functions on URLs, text and markup. Nothing here knows Scrapy or the network."""
