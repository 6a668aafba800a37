"""Working copies, and running a suite's commands in them."""
