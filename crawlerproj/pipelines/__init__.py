"""Item pipelines: what happens to a row between the spider and the user."""
