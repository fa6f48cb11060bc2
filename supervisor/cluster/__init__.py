"""Spreads a run's tasks over the workers of a Dask scheduler. `docs/cluster.md` has the design.

`client` runs in a supervisor, and `worker` in `stepclock worker`. Only `dask.py` imports Dask.
"""
