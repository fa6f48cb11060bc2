"""Linux's view of processes: identities, trees, host limits, tags and temp folders."""
