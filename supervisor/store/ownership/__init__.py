"""G4: only the owner writes a run."""
