"""The running supervisor, with a file for each of its duties.

`daemon` builds the parts and runs them. `active_config`, `database`, `conditions` and `runner` hold
the state that the duties share. All of it is used on the event loop only.
"""
