"""Pure: the flags of a run, and what they mean for each case."""
