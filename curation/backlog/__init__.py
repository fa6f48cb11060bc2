"""A job's stored rows and their answers. The open rows are its backlog.

`base.Backlog` has what terms and labelled rows share. The closed terms are the overlay.
"""
