"""One run from start to finish: its plan, its steps, and their retries."""
