"""The `search` command: a full-text index of what mirror has saved."""
