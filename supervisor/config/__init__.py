"""Reading and checking stepclock.toml."""
