"""The `python` job kind, which runs users' own functions. Only `child/` imports their code."""
