"""linkcheck's own parts: the site on disk, verdicts, and the ledger of what links where."""
