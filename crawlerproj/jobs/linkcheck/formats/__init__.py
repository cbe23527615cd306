"""One file for each value of `format`."""
