"""Recognises the same posting under another link, such as one with a new token."""
