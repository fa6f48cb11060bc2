"""One call to an OpenAI-compatible chat-completions endpoint.

`settings`, `clocks` and `tasks` run in the supervisor. The rest runs in a child.
"""
