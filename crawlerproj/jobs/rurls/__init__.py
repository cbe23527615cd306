"""rurls' own parts."""
