"""Where the events of a run end: in the stored run, in the progress display, and in the report."""
