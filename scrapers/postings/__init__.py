"""Postings: their fields, their tables, and when they close (G7, G8)."""
