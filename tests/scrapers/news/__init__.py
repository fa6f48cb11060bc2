"""Rules, the feed of changes, and digests."""
