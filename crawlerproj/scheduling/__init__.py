"""Running under scrapyd."""
