"""Pins of the release 5d7edf1: programs written against it work, and its stored data opens.

`released/` holds what that release printed and stored, as `generate.py` recorded it. Never edit a
pin to make it pass. The pins use only public names, the installed command and plain SQL.
"""
