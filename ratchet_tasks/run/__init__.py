"""One run from start to finish: its plan, its stages, and the ledger of what they find."""
