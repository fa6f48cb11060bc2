"""Runs in a child: reads one page, or one answer of a board's API, by HTTP or in the browser."""
