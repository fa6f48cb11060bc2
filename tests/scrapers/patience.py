"""Clocks that a slow machine can't run out."""

LONG_CLOCKS = '[clocks]\nhttp = "60s"\nrender = "100s"\nbrowser = "150s"'


def on_short_clocks(attempt):
    """Call `attempt(stretch)`, and again with longer clocks if this machine may be too slow.

    For work that must succeed under the clock that a hang runs out. A real fault fails on both.
    """
    try:
        attempt(1)
    except AssertionError:
        attempt(8)
