"""Children under hard clocks: keepers, cleanup, caps and the Executor."""
