"""Digests of a job's wanted news, made from its feed of changes."""
