"""What `label` jobs, `mine` jobs and `eval` share in reading the user's files and queries."""
