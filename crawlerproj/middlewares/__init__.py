"""Download policy, one rule a file. Each middleware switches itself on from the settings."""
