"""Programs that do one measure's work with one tool, and print JSON. Peers run in .venv-peers."""
