"""mirror --markdown."""
