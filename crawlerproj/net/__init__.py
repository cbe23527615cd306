"""The downloader and what it needs: turns, lookups, the health of hosts, and libcurl."""
