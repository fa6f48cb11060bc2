"""Measures how well scrapes read labelled, recorded career pages: `make accuracy`."""
