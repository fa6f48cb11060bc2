"""Jobs and their runs: what a job kind is given, and how its work is recorded."""
