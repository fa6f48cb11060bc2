"""Telling people and monitors how runs ended."""
