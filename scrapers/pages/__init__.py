"""Reads the postings out of a career page that follows no known format: see `reader`."""
