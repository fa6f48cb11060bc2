"""The `label` kind: rows from a file, a query or another job, each labelled by a model."""
