"""mirror's own parts: the page that its hooks see, and the directory that it fills."""
