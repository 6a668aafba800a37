"""Processes, files, locks and text. Knows nothing of evals."""
