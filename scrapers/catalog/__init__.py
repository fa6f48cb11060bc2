"""The user's list of companies."""
