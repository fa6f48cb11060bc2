"""Durations, and the rule that inner clocks are shorter than outer ones."""
