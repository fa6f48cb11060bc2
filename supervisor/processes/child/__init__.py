"""Runs in a child: calls the task, and reports its steps and result."""
