"""A case and a working copy in, an outcome out."""
