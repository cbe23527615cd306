"""Running under scrapyd: the job's side, and the client that deploys, schedules and waits."""
