"""The parts of a `python` job that run in a child. A keeper imports them, but calls nothing."""
