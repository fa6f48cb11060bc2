"""G4: only the owner writes a run.

An owner is one supervisor's registration in `run_owners`, proved by a secret token. Triggers in
the database enforce these rules (their SQL is in migration 0001):

- A run is inserted and updated only by the owner that it names.
- The one exception: any owner may change a run from `running` to `interrupted` once that run's
  owner has been ended.
- Any owner may delete a run that is over, and write items and steps. Nobody else may write.

`owners` registers an owner, renews its lease in every transaction, and fences it out once it has
been ended. `run_writes` has the statements by which an owner opens and closes its runs.
`takeover` decides when another owner is provably dead, ends it, and closes its runs.
"""
