"""The table of terms. Its open rows are the backlog, and its closed rows are the overlay."""
