"""`eval`: asks the model about rows whose answers are known, and compares. It stores nothing."""
