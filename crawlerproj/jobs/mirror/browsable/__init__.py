"""A copy that works from disk with no network."""
