"""Arguments in, exit status out. Each command imports only what it needs."""
