"""Copied beside a working copy and loaded by the runner, so they use nothing of ratchet's."""
