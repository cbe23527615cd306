"""What a run keeps and says: its status, counts and console."""
