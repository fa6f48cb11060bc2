"""Queries on runs and schedules, returning typed records."""
