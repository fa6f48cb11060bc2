"""The API routes and the views of label and curate jobs, for `stepclock web`."""
