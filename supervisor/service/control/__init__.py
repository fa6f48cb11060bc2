"""Requests to a supervisor: the operations, and the socket that carries them."""
