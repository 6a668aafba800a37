"""Starting a project's own test runner, selecting its tests and reading their results."""
