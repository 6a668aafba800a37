"""The steps of a run: what there is to do, in which order, and what each piece needs."""
