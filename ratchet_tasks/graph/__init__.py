"""A run's steps as doit tasks, for `ratchet` and for a user's dodo.py. The only importer of doit."""
