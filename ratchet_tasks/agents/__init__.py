"""Calling a coding agent's command line."""
