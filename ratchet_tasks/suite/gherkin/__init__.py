"""Reading a feature file. Imported only when one has changed, since the parser is slow to load."""
