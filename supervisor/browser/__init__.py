"""Finds, launches and reuses Chromium in a child, behind a proxy that filters its requests."""
