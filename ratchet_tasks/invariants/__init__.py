"""The run-level checks, a file per kind."""
