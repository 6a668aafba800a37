"""A run at work: its plan and parts, handing out its jobs, retries and reuse."""
