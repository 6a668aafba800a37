"""Setups: their key, their cache and their build."""
