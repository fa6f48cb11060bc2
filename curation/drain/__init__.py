"""A run of a `curate` job: which rows to ask, how fast, and what each failure means."""
