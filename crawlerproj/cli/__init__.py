"""The console command, and the `scrapy crawl` that it shares with Scrapy's own."""
