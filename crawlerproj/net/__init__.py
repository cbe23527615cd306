"""The downloader: turns, name lookups, connections and bodies."""
