"""Working copies, and the one place where a command is run in them."""
