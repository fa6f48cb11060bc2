"""The `mine` job kind. `job` runs in the supervisor, and the pass over the products in a child."""
