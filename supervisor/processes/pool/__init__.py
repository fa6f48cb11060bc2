"""Runs in the supervisor: admits tasks under the caps (G3) and watches the keepers."""
