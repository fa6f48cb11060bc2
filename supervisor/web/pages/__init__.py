"""The panel's own pages, and the actions behind their forms."""
