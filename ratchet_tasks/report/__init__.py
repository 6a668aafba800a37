"""A report value as text, JUnit, Markdown or HTML."""
