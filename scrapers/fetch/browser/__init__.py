"""Reads a page in Chromium: waits for its list, clicks "load more" and scrolls."""
