"""Runs in the supervisor: chooses each company's source, and paces the requests."""
