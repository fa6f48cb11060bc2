"""A run of a `curate` or `label` job: which rows to send, how fast, and what each failure means."""
