"""websearch's own parts."""
