"""Runs in the supervisor: chooses each company's source, pages through it and paces requests."""
