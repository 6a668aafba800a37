"""One run from start to finish: the work that each task of the graph does."""
