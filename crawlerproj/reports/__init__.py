"""Text, summaries and reports, computed from rows and counts."""
