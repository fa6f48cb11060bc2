"""The running supervisor: its schedule, its control socket and its health."""
