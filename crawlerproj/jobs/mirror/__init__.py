"""mirror's own parts."""
