"""probe's own parts."""
