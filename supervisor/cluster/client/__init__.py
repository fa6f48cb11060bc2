"""The supervisor's side of a cluster."""
