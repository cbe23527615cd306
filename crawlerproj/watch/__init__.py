"""`crawlerproj watch`: runs the jobs of the config file, and tells what has changed."""
