"""Reading, packing and comparing trees of files."""
