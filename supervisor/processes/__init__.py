"""Runs tasks in child processes under hard deadlines, and cleans up after them.

Each folder holds the code of one kind of process, or what several share. `docs/processes.md`
defines the terms, and follows the way from a deadline to an empty tree.
"""
