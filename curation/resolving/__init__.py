"""The part of `resolve` that asks the model: in a thread, and once for all who want a term."""
