"""linkcheck's own parts."""
