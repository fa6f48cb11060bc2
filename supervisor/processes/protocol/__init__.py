"""Shared by all our processes: their messages, the channel that carries them, and spawning."""
