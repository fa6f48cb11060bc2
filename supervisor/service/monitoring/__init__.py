"""What a supervisor shows of itself: snapshot, health, metrics and logs (G6)."""
