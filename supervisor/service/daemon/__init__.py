"""The running supervisor, with a file for each of its duties."""
