"""The API routes and the views of scrape jobs, for `stepclock web`."""
