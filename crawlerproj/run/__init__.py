"""What a run keeps and says: its status, counts, console and stored state."""
