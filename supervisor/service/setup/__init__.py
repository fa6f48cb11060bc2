"""`install` and `doctor`."""
