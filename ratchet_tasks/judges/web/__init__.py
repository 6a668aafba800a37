"""The web judge: a server, its readiness, and a Playwright spec."""
