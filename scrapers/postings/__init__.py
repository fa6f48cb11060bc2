"""Stored postings: their tables and queries, and when they close (G7, G8)."""
