"""`evaluate` modules that work offline."""
