"""The database: its tables and guards, and the one thread that writes it."""
