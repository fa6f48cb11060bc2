"""Cleans up after a keeper that died, alone or with its supervisor (G2)."""
