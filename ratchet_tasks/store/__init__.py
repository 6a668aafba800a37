"""Run files and the baseline, on disk."""
