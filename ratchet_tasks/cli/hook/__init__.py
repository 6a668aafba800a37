"""`ratchet hook`: the gate as a coding agent's stop hook."""
