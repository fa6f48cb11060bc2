"""Runs in a keeper: holds one child's clocks (G1) and empties its tree (G2)."""
