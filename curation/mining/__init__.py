"""The pass over a catalogue, which runs in a child."""
