"""Time: the clock that deadlines use, durations, and the nesting of time limits (G5)."""
