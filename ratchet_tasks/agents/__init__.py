"""Asking models: through a coding agent's command line, or over HTTP."""
