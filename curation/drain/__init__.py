"""A run of a `curate` job: which rows to send, how fast, and what each failure means."""
