"""The `stepclock` command."""
