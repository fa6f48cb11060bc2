"""The public `Executor`, and the private supervisor process behind it."""
